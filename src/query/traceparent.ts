const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-[\da-f]{2}$/;

/** The ids in a W3C `traceparent`, in hex. Undefined if it is not valid. */
export function parseTraceparent(text: string | undefined): { traceId: string; parentId: string } | undefined {
  const [, traceId, parentId] = TRACEPARENT.exec(text ?? "") ?? [];
  return traceId && parentId ? { traceId, parentId } : undefined;
}
