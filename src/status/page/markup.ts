import { count, printable, shorten } from "../../std/text.ts";
import { html } from "../hono.ts";

/** HTML in which every value that was put in has been escaped. */
export type Markup = ReturnType<typeof html>;

export { html };

/** Outside text, with invisible and control characters as escapes. The `html` template escapes markup. */
export function shown(text: string, length = 200): string {
  return printable(shorten(text, length));
}

/** `12,345`. */
export function digits(amount: number): string {
  return count(amount, "").split(" ")[0] ?? "";
}

/** A link that sets these parameters. The script keeps the others as they are. */
export function linkTo(parameters: Readonly<Record<string, string>>): string {
  return `?${new URLSearchParams(parameters)}`;
}
