import * as oauth from "oauth4webapi";
import { Failure } from "../../std/errors.ts";
import { NAME, VERSION } from "../../version.ts";
import type { GuardedFetch } from "./guarded_fetch.ts";
import { OAuthError, readAnswer, requestOptions } from "./requests.ts";
import type { LoginSettings, OAuthClient } from "./stored_login.ts";

/** In order of preference. A program on a user's machine can keep no secret from that user. */
const METHODS = ["none", "client_secret_basic", "client_secret_post"] as const;

/** The authorization server admits only clients that it already knows. */
export class ClientNotAdmitted extends Failure {
  constructor(cause: string) {
    super(cause, { hint: "register a client with the server's owner, and name it with login --client-id" });
  }
}

/** What the login will ask of the client. */
interface ClientUse {
  readonly grantType: string;
  readonly redirectUri?: string;
}

/** The client that the settings name: a pre-registered one, else a metadata document if the server takes those. */
export function configuredClient(as: oauth.AuthorizationServer, settings: LoginSettings): OAuthClient | undefined {
  const { clientId, clientMetadataUrl, clientSecret: secret, clientKeyFile: keyFile } = settings;
  const id = clientId ?? (as.client_id_metadata_document_supported === true ? clientMetadataUrl : undefined);
  if (id === undefined) return undefined;
  if (keyFile !== undefined) return { id, method: "private_key_jwt", keyFile };
  return secret === undefined ? { id, method: "none" } : { id, method: secretMethod(as), secret };
}

/** Why the server would not register a client. Undefined if it may. */
export function registrationObstacle(as: oauth.AuthorizationServer): ClientNotAdmitted | undefined {
  if (as.registration_endpoint !== undefined) return undefined;
  const documents = as.client_id_metadata_document_supported ? ", or that --client-metadata-url describes" : "";
  return new ClientNotAdmitted(`the authorization server admits only clients that are already registered${documents}`);
}

/** Registers a new client. An earlier registration is never reused: if it has lapsed, only the browser would say so. */
export async function register(
  as: oauth.AuthorizationServer,
  use: ClientUse,
  fetch: GuardedFetch,
): Promise<OAuthClient> {
  const obstacle = registrationObstacle(as);
  if (obstacle) throw obstacle;
  const wanted = METHODS.find((name) => as.token_endpoint_auth_methods_supported?.includes(name)) ?? "none";
  const metadata = {
    client_name: NAME,
    software_version: VERSION,
    application_type: "native",
    grant_types: [use.grantType, "refresh_token"],
    response_types: use.redirectUri === undefined ? [] : ["code"],
    redirect_uris: use.redirectUri === undefined ? [] : [use.redirectUri],
    token_endpoint_auth_method: wanted,
  };
  const options = requestOptions(fetch, [], (body) => ({ ...body, client_secret_expires_at: 0 }), 201);
  const response = await oauth.dynamicClientRegistrationRequest(as, metadata, options).catch((error) => {
    const refused = error instanceof OAuthError && error.httpStatus < 500 && error.httpStatus !== 429;
    throw refused ? new ClientNotAdmitted(`the client could not be registered: ${error.message}`) : error;
  });
  const answer = await readAnswer(oauth.processDynamicClientRegistrationResponse(response));
  const [id, secret] = [String(answer.client_id), answer.client_secret];
  const named = METHODS.find((name) => name === answer.token_endpoint_auth_method);
  if (typeof secret !== "string" || named === "none") return { id, method: "none" };
  const unneeded = named === undefined && as.token_endpoint_auth_methods_supported?.includes("none");
  return unneeded ? { id, method: "none" } : { id, method: named ?? secretMethod(as), secret };
}

function secretMethod(
  { token_endpoint_auth_methods_supported: methods }: oauth.AuthorizationServer,
): OAuthClient["method"] {
  const postOnly = methods?.includes("client_secret_post") && !methods.includes("client_secret_basic");
  return postOnly ? "client_secret_post" : "client_secret_basic";
}
