import * as oauth from "oauth4webapi";
import { Failure } from "../../std/errors.ts";
import { printable, shorten } from "../../std/text.ts";
import type { GuardedFetch } from "./guarded_fetch.ts";
import type { StoredLogin, Tokens } from "./stored_login.ts";
import { scopeParameter, type TokenClient } from "./token_client.ts";

/** Sends a person to the authorization server, and receives the redirect that follows. */
export interface Redirect {
  readonly uri: string;
  /** Shows `address`, and resolves to the query of the first redirect that carries `state`. */
  receive(address: URL, state: string): Promise<URLSearchParams>;
}

/** Throws unless the authorization code grant can be used safely. Returns the authorization endpoint. */
export async function checkCodeGrant(as: oauth.AuthorizationServer, fetch: GuardedFetch): Promise<URL> {
  if (as.authorization_endpoint === undefined) {
    throw new Failure("the authorization server offers no sign-in with a browser", {
      hint: "try login --device, or --client-credentials",
    });
  }
  if (!as.code_challenge_methods_supported?.includes("S256")) {
    throw new Failure("the authorization server does not say that it supports PKCE with S256, which MCP requires");
  }
  const endpoint = new URL(as.authorization_endpoint);
  await fetch.check(endpoint);
  return endpoint;
}

/** The authorization code grant with PKCE. The verifier and the state are never stored. */
export async function codeGrant(
  as: oauth.AuthorizationServer,
  endpoint: URL,
  { client, resource, requestedScopes: scopes, settings }: StoredLogin,
  tokenClient: TokenClient,
  redirect: Redirect,
): Promise<Tokens> {
  const [verifier, state] = [oauth.generateRandomCodeVerifier(), oauth.generateRandomState()];
  const parameters = {
    // OpenID Connect ignores `offline_access` without it.
    ...scopes.includes("offline_access") && { prompt: "consent" },
    ...settings.parameters,
    response_type: "code",
    client_id: client.id,
    redirect_uri: redirect.uri,
    state,
    code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
    code_challenge_method: "S256",
    ...resource !== undefined && { resource },
    ...scopeParameter(scopes),
  };
  const address = new URL(endpoint);
  for (const [name, value] of Object.entries(parameters)) address.searchParams.set(name, value);
  const code = codeIn(await redirect.receive(address, state), as, client.id, state);
  return await tokenClient.grant(
    "authorization_code",
    { code, code_verifier: verifier, redirect_uri: redirect.uri },
    scopes,
  );
}

/** The library checks `iss` first, so the error text of a response from another issuer is never shown. */
function codeIn(query: URLSearchParams, as: oauth.AuthorizationServer, clientId: string, state: string): string {
  try {
    oauth.validateAuthResponse(as, { client_id: clientId }, query, state);
  } catch (error) {
    if (!(error instanceof oauth.AuthorizationResponseError)) {
      throw new Failure(`the redirect was not accepted: ${error instanceof Error ? error.message : error}`);
    }
    const description = error.error_description ? ` (${error.error_description})` : "";
    throw new Failure(`the authorization server answered ${printable(shorten(error.error + description, 300))}`);
  }
  const code = query.get("code");
  if (!code) throw new Failure("the redirect holds no code");
  return code;
}
