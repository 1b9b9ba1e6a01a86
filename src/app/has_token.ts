import type { Home } from "../home/home.ts";
import { TokenStore } from "../remote/oauth/node/token_store.ts";
import { canRenew } from "../remote/oauth/stored_login.ts";

/** Whether the home has a token for this URL that is unexpired or can be refreshed. No server is asked. */
export function hasToken(home: Home, url: URL): boolean {
  const login = new TokenStore(home.path, url).readIfSound();
  return login?.tokens !== undefined && (canRenew(login) || Date.now() < (login.tokens.expiresAt ?? Infinity));
}
