// OpenAI's Chat Completions API, which hosts speak to a provider of the user's own.
import { type ModelApi, textOf } from "./model.ts";

interface ChatRequest {
  readonly tools?: readonly unknown[];
  readonly messages: readonly { readonly role: string; readonly content?: unknown }[];
}

export const CHAT_COMPLETIONS_API: ModelApi<ChatRequest> = {
  path: /^\/v1\/chat\/completions$/,
  results: ({ tools, messages }) =>
    tools?.length ? messages.filter(({ role }) => role === "tool").map(({ content }) => textOf(content)) : undefined,
  events(call, id) {
    const chunk = (delta: object, reason: string | null) => ({
      id,
      object: "chat.completion.chunk",
      created: 0,
      model: "mock",
      choices: [{ index: 0, delta, finish_reason: reason }],
    });
    const asked = call && { name: call.name, arguments: JSON.stringify(call.args) };
    const turn = asked
      ? { tool_calls: [{ index: 0, id, type: "function", function: asked }] }
      : { content: "Finished." };
    return [chunk({ role: "assistant", ...turn }, null), chunk({}, call ? "tool_calls" : "stop")];
  },
};
