import { editFrame } from "../rpc/edit_frame.ts";
import { makeFrame } from "../rpc/frame.ts";
import { STATELESS_VERSION, statelessMeta } from "../rpc/stateless_meta.ts";
import { member, textMember } from "../std/json.ts";
import type { PendingSend } from "./pending_send.ts";
import type { Router } from "./router.ts";

/** With these a server of 2026-07-28 refuses `initialize`, perhaps before it looks at the credentials. */
const VERSION_ERRORS: readonly unknown[] = [-32020, -32022];
const PROBE_TIMEOUT_MS = 5000;

/**
 * A stdio client sends `server/discover` to a process of its own, drops that error, and then tries `initialize`. If the
 * server refuses that for its version, this asks it `server/discover` again. A 401 there takes the refusal's place, so
 * that the user hears of the sign-in that would cure both.
 */
export function probeAfterRefusal(
  initialize: PendingSend,
  router: Router,
  send: (probe: PendingSend, version: string) => Promise<void>,
): void {
  const { deliver } = initialize;
  initialize.deliver = (answer) => {
    const [message] = answer.messages;
    if (message?.kind !== "response" || !VERSION_ERRORS.includes(member(message.error, "code"))) return deliver(answer);
    const _meta = statelessMeta({});
    const probe = router.open(
      makeFrame({ jsonrpc: "2.0", id: router.newId(), method: "server/discover", params: { _meta } }),
    );
    probe.deliver = ({ local, messages: [reply] }) => {
      const error = local && reply?.kind === "response" ? reply.error : undefined;
      if (!textMember(error, "message")?.includes("HTTP 401")) return deliver(answer);
      return deliver({ ...editFrame(answer, (each) => ({ ...each, error })), local });
    };
    router.failOnError(probe, send(probe, STATELESS_VERSION));
    void probe.limit(PROBE_TIMEOUT_MS);
    return undefined;
  };
}
