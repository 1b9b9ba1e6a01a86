// An authorization server and an MCP server that it protects, both on 127.0.0.1.
import { createHash, randomBytes } from "node:crypto";
import { mockRemote } from "./http_mock.ts";
import { BINARY } from "./scratch.ts";
import { eventually } from "./session.ts";

const random = (prefix) => `${prefix}/${randomBytes(18).toString("hex")}+x`;
const refuse = (error, more) => Response.json({ error, ...more }, { status: 400 });

/**
 * Refresh tokens rotate, and using one twice ends its grant. Change `metadata`, `resource` or `answer` to make a server
 * that strays. `on[path]` and `mcp.special` see each request first, and have dealt with it if they give something.
 */
export async function mockOAuth(kind = "json") {
  const [codes, access, refresh] = [new Map(), new Map(), new Map()];
  const issue = (grant, rotate = true) => {
    const tokens = { access_token: random("at"), refresh_token: rotate ? random("rt") : undefined };
    access.set(tokens.access_token, grant);
    if (rotate) refresh.set(grant.refresh = tokens.refresh_token, grant);
    mock.issued.push(...Object.values(tokens).filter((token) => token));
    return Response.json({ ...tokens, token_type: "Bearer", expires_in: 3600, scope: grant.scope, ...mock.answer });
  };
  const grants = {
    authorization_code({ code, code_verifier, redirect_uri }) {
      const asked = codes.get(code);
      codes.delete(code);
      const proven = asked?.code_challenge === createHash("sha256").update(code_verifier).digest("base64url");
      return proven && asked.redirect_uri === redirect_uri ? issue({ scope: asked.scope }) : refuse("invalid_grant");
    },
    refresh_token({ refresh_token }) {
      const grant = refresh.get(refresh_token);
      if (grant?.refresh !== refresh_token && grant) grant.ended = true;
      return grant && !grant.ended ? issue(grant, mock.rotates) : refuse("invalid_grant");
    },
    client_credentials: ({ scope }) => issue({ scope }, false),
    "urn:ietf:params:oauth:grant-type:device_code": () => issue({}),
  };
  const routes = {
    "/.well-known/oauth-authorization-server": () => Response.json(mock.metadata),
    "/register": (body) => Response.json({ ...body, client_id: `client-${mock.requests.length}` }, { status: 201 }),
    "/authorize"(query) {
      const code = random("code");
      codes.set(code, query);
      return Response.redirect(
        `${query.redirect_uri}?${new URLSearchParams({ code, state: query.state, ...mock.redirect })}`,
      );
    },
    "/device": () =>
      Response.json({
        device_code: "d-code",
        user_code: "ABCD",
        verification_url: `${issuer}/code`,
        expires_in: 600,
        interval: 1,
      }),
    "/token": (form) => grants[form.grant_type](form),
    "/revoke"({ token }) {
      (refresh.get(token) ?? access.get(token) ?? {}).ended = true;
      return new Response();
    },
  };
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const [{ pathname: path, search }, text] = [new URL(request.url), await request.text()];
    const fields = text.startsWith("{") ? JSON.parse(text) : Object.fromEntries(new URLSearchParams(text || search));
    mock.requests.push({ path, fields, headers: Object.fromEntries(request.headers) });
    return await mock.on[path]?.(fields) || routes[path]?.(fields) || new Response("", { status: 404 });
  });
  const issuer = `http://127.0.0.1:${server.addr.port}`;
  const mcp = await mockRemote(kind, (visit) => {
    if (visit.url === "/metadata") return visit.reply(200, mock.resource);
    if (visit.url.startsWith("/.well-known/")) return visit.reply(404);
    const grant = access.get(visit.headers.authorization?.slice("Bearer ".length));
    visit.grant = grant?.ended ? undefined : grant;
    if (mcp.special?.(visit)) return true;
    if (visit.grant || mock.isOpen(visit)) return false;
    return visit.reply(401, "", { "www-authenticate": `Bearer resource_metadata="${mcp.origin}/metadata"` });
  });
  const mock = {
    mcp,
    url: mcp.url,
    issuer,
    requests: [],
    issued: [],
    on: {},
    rotates: true,
    isOpen: () => false,
    resource: { resource: mcp.url, authorization_servers: [issuer], scopes_supported: ["read"] },
    metadata: {
      issuer,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      registration_endpoint: `${issuer}/register`,
      revocation_endpoint: `${issuer}/revoke`,
      device_authorization_endpoint: `${issuer}/device`,
      code_challenge_methods_supported: ["S256"],
    },
    /** The fields of each request to one path. */
    sent: (path) => mock.requests.filter((request) => request.path === path).map(({ fields }) => fields),
    refreshes: () => mock.sent("/token").filter(({ grant_type }) => grant_type === "refresh_token"),
    expireAccessTokens: () => access.clear(),
    endGrants: () => refresh.forEach((grant) => grant.ended = true),
    [Symbol.asyncDispose]: () => Promise.all([mcp[Symbol.asyncDispose](), server.shutdown()]),
  };
  return mock;
}

/** Starts `login` with a browser that does nothing. */
export function startLogin(scratch, args, env) {
  const session = scratch.spawn([BINARY, "login", ...args], { env: { BROWSER: "no-such-browser", ...env } });
  const address = () =>
    eventually(() => `an address; ${session.stderr}`, () => /^ {2}(http\S+)\n/m.exec(session.stdout)?.[1]);
  return Object.assign(session, { address });
}

/** Runs `login` to its end, and follows the redirects as a browser would. */
export async function logIn(scratch, args, env) {
  const login = startLogin(scratch, args, env);
  await (await fetch(await login.address())).text();
  const result = await login.exited;
  if (result.status !== 0) throw new Error(`login failed: ${result.stderr}`);
  return result;
}
