import * as v from "valibot";

const text = v.optional(v.string());
const flag = v.optional(v.boolean());
const words = v.pipe(v.array(v.string()), v.readonly());

/** What the user has said of how to sign in to one server. The next login starts from it. */
const SETTINGS = v.object({
  /** A client that was registered beforehand. */
  clientId: text,
  clientSecret: text,
  /** The path of a PEM private key, for `private_key_jwt`. */
  clientKeyFile: text,
  clientMetadataUrl: text,
  clientCredentials: flag,
  scopes: v.optional(words),
  callbackPort: v.optional(v.number()),
  redirectUri: text,
  issuer: text,
  /** False leaves the `resource` parameter out. */
  resource: v.optional(v.union([v.string(), v.literal(false)])),
  /** More parameters for the request that asks for the grant. */
  parameters: v.optional(v.record(v.string(), v.string())),
  allowPrivate: flag,
  allowHttp: flag,
});

const CLIENT = v.object({
  id: v.string(),
  method: v.picklist(["none", "client_secret_basic", "client_secret_post", "private_key_jwt"]),
  secret: text,
  keyFile: text,
});

const TOKENS = v.object({
  access: v.pipe(v.string(), v.regex(/^[ -~]+$/)),
  refresh: text,
  /** The scopes that were granted. */
  scopes: words,
  /** Both in milliseconds since 1970, and absent if the server named no lifetime. */
  refreshAt: v.optional(v.number()),
  expiresAt: v.optional(v.number()),
});

/** A file in the home's `tokens` folder. It has all that a refresh needs, so that a proxy does no discovery. */
export const STORED_LOGIN = v.object({
  version: v.literal(1),
  settings: SETTINGS,
  issuer: v.string(),
  tokenEndpoint: v.string(),
  revocationEndpoint: text,
  client: CLIENT,
  /** The `resource` parameter, as the login sent it. */
  resource: text,
  requestedScopes: words,
  reach: v.object({ private: v.boolean(), loopback: v.boolean(), http: v.boolean() }),
  /** Absent once the authorization server has ended the grant. */
  tokens: v.optional(TOKENS),
});

/** What a server has asked of a proxy since the last login. */
export const STORED_CHALLENGE = v.object({ version: v.literal(1), resourceMetadata: text, scopes: words });

export type LoginSettings = Readonly<v.InferOutput<typeof SETTINGS>>;
export type OAuthClient = Readonly<v.InferOutput<typeof CLIENT>>;
export type Tokens = Readonly<v.InferOutput<typeof TOKENS>>;
export type StoredLogin = Readonly<v.InferOutput<typeof STORED_LOGIN>>;

export function secretsOf({ tokens, client }: Pick<StoredLogin, "tokens" | "client">): string[] {
  return [tokens?.access, tokens?.refresh, client.secret].filter((secret) => secret !== undefined);
}

/** Whether a new access token can be had with no person. */
export function canRenew({ tokens, settings }: StoredLogin): boolean {
  return tokens !== undefined && (tokens.refresh !== undefined || settings.clientCredentials === true);
}
