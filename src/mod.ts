/**
 * The proxy as a library. Every export is a promise to those who use it, so there are few.
 *
 * @module
 */

export type { ApprovalGate, ApprovalRequest, Decision } from "./call/custom_gate.ts";
export { type ProxyOptions, runProxy, verifyLog } from "./app/library.ts";
export type { Verdict } from "./log/verifier.ts";
