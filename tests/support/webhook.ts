/** A chat's webhook on 127.0.0.1. It answers with the next of `statuses`, and then with 200. */
export function startWebhook(statuses = []) {
  const messages = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const [body, status = 200] = [await request.json(), statuses.shift()];
    if (status === 200) messages.push(body);
    return new Response("", { status });
  });
  return {
    messages,
    url: `http://127.0.0.1:${server.addr.port}/hooks/canary-path`,
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}
