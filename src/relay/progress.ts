import { ExactNumber, isObject, type Json, type JsonObject, member } from "../std/json.ts";
import { BoundedMap } from "../std/bounded_map.ts";
import { type Frame, makeFrame } from "../rpc/frame.ts";
import { editFrame } from "../rpc/edit_frame.ts";
import { exactIdKey, isId } from "../rpc/message.ts";
import { MAX_CALLS } from "../call/open_call.ts";

const METHOD = "notifications/progress";
/** Our own values are millionths, so that they stay below nearly all of the server's. */
const STEPS_PER_UNIT = 1e6;

/** Reports the progress of calls that wait for approval, and keeps it rising when the server's own reports follow. */
export class Progress {
  /** By token: how many steps the client has been told of. */
  readonly #steps = new BoundedMap<string, number>(MAX_CALLS);

  /** The next notification for a held call. Undefined if its `_meta` asks for none. */
  waiting(meta: Json | undefined): Frame | undefined {
    const progressToken = member(meta, "progressToken");
    if (!isId(progressToken) || progressToken === null) return undefined;
    const key = exactIdKey(progressToken);
    const steps = (this.#steps.take(key) ?? 0) + 1;
    this.#steps.set(key, steps);
    const params = { progressToken, progress: steps / STEPS_PER_UNIT, message: "Waiting for approval" };
    return makeFrame({ jsonrpc: "2.0", method: METHOD, params });
  }

  /** Raises a server's progress, such as its first 0, that is no higher than what the client was told last. */
  keepRising(frame: Frame): Frame {
    if (this.#steps.size === 0) return frame;
    const reports = frame.messages.some((message) => message.kind === "notification" && message.method === METHOD);
    return reports ? editFrame(frame, (message) => this.#raised(message)) : frame;
  }

  #raised(message: JsonObject): JsonObject {
    const { method, params } = message;
    if (method !== METHOD || !isObject(params) || !isId(params.progressToken)) return message;
    const key = exactIdKey(params.progressToken);
    const steps = this.#steps.take(key);
    const progress = params.progress instanceof ExactNumber ? Number(params.progress.text) : params.progress;
    if (steps === undefined || typeof progress !== "number" || progress > steps / STEPS_PER_UNIT) return message;
    this.#steps.set(key, steps + 1);
    return { ...message, params: { ...params, progress: (steps + 1) / STEPS_PER_UNIT } };
  }
}
