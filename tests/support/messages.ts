export const line = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;

export const toolCall = (id, name, args = {}) => ({ id, method: "tools/call", params: { name, arguments: args } });

/** A `tools/call` whose id and arguments are given as JSON text, which need not be valid. */
export const rawCall = (id, name, args) =>
  `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"${name}","arguments":${args}}}\n`;

export const cancel = (requestId) => ({ method: "notifications/cancelled", params: { requestId } });
