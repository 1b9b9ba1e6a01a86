import { encode } from "./text.ts";

const NOT_ASCII = /[\u0080-\uffff]/;

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function toBase64(bytes: Uint8Array): string {
  let binary = "";
  for (let at = 0; at < bytes.length; at += 8192) binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(binary);
}

/** Throws on text that is not base64. */
export function fromBase64(base64: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}

/** The base64 of a text's UTF-8 bytes. */
export function textToBase64(text: string): string {
  return NOT_ASCII.test(text) ? toBase64(encode(text)) : btoa(text);
}
