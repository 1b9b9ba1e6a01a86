import { canonicalBytes, type Json } from "../std/json.ts";

/** Returns a hex digest. Must be synchronous, because a `tools/list` result is filtered while it is relayed. */
export type Sha256 = (bytes: Uint8Array) => string;

/** The digest of a tool's whole definition, whatever the order of its keys. */
export function pinOf(definition: Json, sha256: Sha256): string {
  return `sha256:${sha256(canonicalBytes(definition))}`;
}

/** The value of a `pin` key that accepts each of a tool's definitions. */
export function pinText(definitions: readonly Json[], sha256: Sha256): string {
  const pins = definitions.map((definition) => pinOf(definition, sha256)).join(", ");
  return definitions.length === 1 ? pins : `[${pins}]`;
}
