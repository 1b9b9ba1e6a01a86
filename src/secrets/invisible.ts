/** Characters that draw nothing or change the direction of text. U+DB40 starts each tag and each variation selector past 16. */
// deno-fmt-ignore
const SUSPECT_RANGES: readonly (readonly [first: number, last?: number])[] = [
  [0xad], [0x34f], [0x61c], [0x115f, 0x1160], [0x180e], [0x200b, 0x200f], [0x202a, 0x202e], [0x2060, 0x206f], [0x3164],
  [0xdb40], [0xfe00, 0xfe0f], [0xfeff], [0xffa0], [0xfff9, 0xfffb],
];
const SUSPECT = new Uint8Array(0x10000);
for (const [first, last = first] of SUSPECT_RANGES) SUSPECT.fill(1, first, last + 1);
/** The flags of England, Scotland and Wales are a black flag followed by tags. */
const FLAG = /\u{1f3f4}\u{e0067}\u{e0062}[\u{e0061}-\u{e007a}]{3}\u{e007f}/uy;
const ZWNJ = 0x200c, ZWJ = 0x200d, BOM = 0xfeff, KEYCAP = 0x20e3, TAG_PLANE = 0xdb40;

const isSelector = (code: number): boolean => code >= 0xfe00 && code <= 0xfe0f;
const isJoiner = (code: number): boolean => code === ZWNJ || code === ZWJ;

/** Whether a UTF-16 code unit can hide or reorder what a person reads. */
export const isSuspect = (code: number): boolean => SUSPECT[code] === 1;

/**
 * Where the suspect character at `at` ends, if ordinary writing needs it there: a byte order mark at the start, or one
 * joiner or variation selector in an emoji or in a script that uses them. Undefined otherwise.
 */
export function ordinaryUseEnd(text: string, at: number): number | undefined {
  const code = text.charCodeAt(at), before = text.charCodeAt(at - 1), after = text.charCodeAt(at + 1);
  if (code === TAG_PLANE) {
    FLAG.lastIndex = Math.max(0, at - 2);
    if (FLAG.test(text)) return FLAG.lastIndex;
    const variesIdeograph = after >= 0xdd00 && before >= 0x3400 && before <= 0x9fff;
    return variesIdeograph ? at + 2 : undefined;
  }
  const isOrdinary = code === BOM
    ? at === 0
    : isJoiner(code)
    ? before >= 0x600 && !isJoiner(before) && !isSelector(after)
    : isSelector(code) && !isSelector(before) && (before > 0x7f || after === KEYCAP);
  return isOrdinary ? at + 1 : undefined;
}
