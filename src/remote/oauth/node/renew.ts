import { GuardedFetch } from "../guarded_fetch.ts";
import { OAuthError } from "../requests.ts";
import type { StoredLogin } from "../stored_login.ts";
import { TokenClient } from "../token_client.ts";
import { readClientKey } from "./client_key.ts";
import { systemNetwork } from "./network.ts";

/** The errors after which a refresh token is certainly of no more use. */
const GRANT_ENDED: readonly unknown[] = ["invalid_grant", "invalid_client", "unauthorized_client"];

export function tokenClientFor(login: StoredLogin): TokenClient {
  return TokenClient.forLogin(login, { fetch: new GuardedFetch(systemNetwork, login.reach), readKey: readClientKey });
}

/** The login with new tokens, or with none if the grant has ended. Throws for any other failure, such as an outage. */
export async function renew(login: StoredLogin): Promise<StoredLogin> {
  const { tokens, settings, requestedScopes } = login;
  const client = tokenClientFor(login);
  if (settings.clientCredentials || tokens?.refresh === undefined) {
    return { ...login, tokens: await client.clientCredentials(requestedScopes, settings.parameters) };
  }
  try {
    return { ...login, tokens: await client.refresh(tokens.refresh, tokens.scopes) };
  } catch (error) {
    if (!(error instanceof OAuthError) || error.httpStatus >= 500 || !GRANT_ENDED.includes(error.code)) throw error;
    return { ...login, tokens: undefined };
  }
}
