/** Characters that draw nothing or change the direction of text. U+DB40 starts each tag and each variation selector past 16. */
const SUSPECT =
  /[\u00ad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\udb40]/g;
/** The flags of England, Scotland and Wales are a black flag followed by tags. */
const FLAG = /\u{1f3f4}\u{e0067}\u{e0062}[\u{e0061}-\u{e007a}]{3}\u{e007f}/uy;
const ZWNJ = 0x200c, ZWJ = 0x200d, BOM = 0xfeff, KEYCAP = 0x20e3, TAG_PLANE = 0xdb40;

const isSelector = (code: number): boolean => code >= 0xfe00 && code <= 0xfe0f;
const isJoiner = (code: number): boolean => code === ZWNJ || code === ZWJ;

/**
 * Whether a text holds characters that can hide or reorder what a person reads. What ordinary writing needs does not
 * count: a byte order mark at the start, and one joiner or variation selector in an emoji or a script that uses them.
 */
export function hasInvisible(text: string): boolean {
  for (SUSPECT.lastIndex = 0; SUSPECT.test(text);) {
    const end = ordinaryUseEnd(text, SUSPECT.lastIndex - 1);
    if (end === undefined) return true;
    SUSPECT.lastIndex = end;
  }
  return false;
}

function ordinaryUseEnd(text: string, at: number): number | undefined {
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
