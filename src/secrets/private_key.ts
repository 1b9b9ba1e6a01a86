const DASHES = "-----";
const FOOTER = /-----END [A-Z0-9 ]{0,40}-----/y;
/** Several times the largest RSA or PGP key. */
const MAX_BODY = 64 * 1024;
/** A key's lines may be numbered, quoted or indented, but the first starts within this many characters. */
const MAX_LEAD = 400;
const LINE = /[A-Za-z0-9+/]{32}/;
const ONLY_BASE64 = /^[\s\\]*[A-Za-z0-9+/]{4}[A-Za-z0-9+/=.\s\\]*$/;

/**
 * Where a PEM private key ends, given where its header does. A key that was cut short ends with its last run of base64.
 * Undefined for a header with no key after it, as in code that parses keys.
 */
export function privateKeyEnd(text: string, from: number): number | undefined {
  const dashes = text.indexOf(DASHES, from);
  const body = text.slice(from, Math.min(dashes < 0 ? text.length : dashes, from + MAX_BODY));
  FOOTER.lastIndex = from + body.length;
  const startsWithKey = LINE.test(body.slice(0, MAX_LEAD));
  if (FOOTER.test(text)) return startsWithKey || ONLY_BASE64.test(body) ? FOOTER.lastIndex : undefined;
  let end: number | undefined;
  for (const run of body.matchAll(/[A-Za-z0-9+/=]{16,}/g)) {
    if (run.index > (end === undefined ? MAX_LEAD : end + 32)) break;
    if (
      end !== undefined || (run[0].length >= 20 && /^[\s\\rn]*$/.test(body.slice(0, run.index))) || LINE.test(run[0])
    ) {
      end = run.index + run[0].length;
    }
  }
  return end === undefined ? undefined : from + end;
}
