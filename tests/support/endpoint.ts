import { request } from "node:http";
import { BINARY } from "./scratch.ts";
import { eventually } from "./session.ts";

/** A status endpoint, spoken to with any headers. `fetch` would not send a Host of our choosing. */
export class Endpoint {
  constructor(url, token) {
    this.url = url;
    this.token = token;
    this.link = `${url}?token=${token}`;
  }

  /** Starts `serve` on a free port. */
  static async serve(scratch, { flags = [], env = scratch.identity() } = {}) {
    const session = scratch.spawn([BINARY, "serve", ...flags.includes("--port") ? [] : ["--port", "0"], ...flags], {
      env,
    });
    const link = new URL(await eventually(() => `a link; stderr: ${session.stderr}`, () => session.lines[0]));
    return Object.assign(new Endpoint(`${link.origin}/`, link.searchParams.get("token")), { session });
  }

  /** The endpoint of a proxy that was started with `--status`. */
  static async of(scratch, proxy) {
    const [, url] = await eventually(() => `an address in ${proxy.stderr}`, () => /status on (\S+)/.exec(proxy.stderr));
    return new Endpoint(url, scratch.read("audit.jsonl.status-token").trim());
  }

  get(path, headers = { authorization: `Bearer ${this.token}` }, method = "GET") {
    return new Promise((resolve, reject) => {
      request(new URL(path, this.url), { headers, method, agent: false }, async (response) => {
        let text = "";
        for await (const chunk of response.setEncoding("utf8")) text += chunk;
        resolve({ status: response.statusCode, headers: response.headers, text });
      }).on("error", reject).end();
    });
  }

  async json(path) {
    return JSON.parse((await this.get(path)).text);
  }

  /** The first `/status` of which `holds` is true. */
  until(holds) {
    let last;
    return eventually(() => `a status; the last was ${JSON.stringify(last)}`, async () => {
      return holds(last = await this.json("/status")) && last;
    });
  }

  /** The first `/status` in which the first log's chain has this state, and this many rows if they are given. */
  chain(state, rows) {
    return this.until(({ chains: [chain] }) => chain.state === state && (rows ?? chain.rows) === chain.rows);
  }
}
