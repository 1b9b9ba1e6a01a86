/** Servers commonly refuse a request whose headers pass 8 KiB. Past this size, the oldest cookies are dropped. */
const MAX_TOTAL_LENGTH = 6 * 1024;
const MAX_COOKIE_LENGTH = 4096;
const PRINTABLE_ASCII = /^[ -~]+$/;

interface Cookie {
  readonly name: string;
  readonly value: string;
  readonly path: string;
  /** In milliseconds since 1970. */
  readonly expires: number;
}

/**
 * The cookies of one origin, kept in memory. Load balancers use them to keep a session on one node. `Domain` and
 * `Secure` are ignored, since a cookie only ever goes back to the origin that set it.
 */
export class CookieJar {
  #cookies: readonly Cookie[] = [];

  get values(): string[] {
    return this.#cookies.map(({ value }) => value);
  }

  /** Takes the value of one `Set-Cookie` header. */
  store(setCookie: string, now: number = Date.now()): void {
    const cookie = parseCookie(setCookie, now);
    if (!cookie) return;
    const kept = this.#cookies.filter(({ name, path }) => name !== cookie.name || path !== cookie.path);
    const cookies = [...kept, cookie].filter(({ expires }) => expires > now);
    while (cookies.reduce((sum, each) => sum + sizeOf(each), 0) > MAX_TOTAL_LENGTH) cookies.shift();
    this.#cookies = cookies;
  }

  /** The `Cookie` header for a request. A cookie in the `configured` header wins over a stored one of its name. */
  header({ pathname }: URL, configured: string | undefined, now: number = Date.now()): string | undefined {
    if (this.#cookies.length === 0) return configured;
    const taken = configured?.split(";").map((pair) => splitPair(pair)[0]) ?? [];
    const pairs = this.#cookies
      .filter(({ name, path, expires }) => expires > now && !taken.includes(name) && covers(path, pathname))
      .map(({ name, value }) => `${name}=${value}`);
    return [...configured ? [configured] : [], ...pairs].join("; ") || undefined;
  }
}

function parseCookie(setCookie: string, now: number): Cookie | undefined {
  const [pair = "", ...rest] = setCookie.split(";");
  const [name, value] = splitPair(pair);
  if (name === "" || !pair.includes("=") || !PRINTABLE_ASCII.test(pair)) return undefined;
  const attributes = new Map(rest.map(splitPair).map(([key, text]) => [key.toLowerCase(), text]));
  const [path = "", maxAge = "", date = ""] = ["path", "max-age", "expires"].map((key) => attributes.get(key));
  const expires = /^-?\d+$/.test(maxAge) ? now + Number(maxAge) * 1000 : Date.parse(date);
  // With no path, a cookie covers the origin: HTTP+SSE posts to another path than the one that set the cookie.
  const cookie = {
    name,
    value,
    path: path[0] === "/" ? path : "/",
    expires: Number.isNaN(expires) ? Infinity : expires,
  };
  return sizeOf(cookie) > MAX_COOKIE_LENGTH ? undefined : cookie;
}

function splitPair(pair: string): [string, string] {
  const [name = "", ...value] = pair.split("=");
  return [name.trim(), value.join("=").trim()];
}

function sizeOf({ name, value, path }: Cookie): number {
  return `${name}=${value}; ${path}`.length;
}

function covers(cookiePath: string, requestPath: string): boolean {
  return requestPath === cookiePath || requestPath.startsWith(cookiePath.replace(/\/?$/, "/"));
}
