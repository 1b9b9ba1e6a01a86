import { type Node, parse, type ParseError, parseTree, printParseErrorCode, visit } from "jsonc-parser";
import { isList, isObject, type Json } from "../../std/json.ts";
import { type CommaList, insertItem, removeItem } from "./comma_list.ts";
import {
  indentAt,
  insertion,
  type KeyPath,
  type LayoutPart,
  lineEndOf,
  type Splice,
  startsLine,
  type Syntax,
  type TextLayout,
  Unparsable,
} from "./syntax.ts";

const BLANK = /(?:\s+|\/\/[^\r\n]*|\/\*[^]*?\*\/)*/y;

/** The formatting of a whole file, which cannot be inferred from a part of it. */
interface Style {
  readonly lineEnd: string;
  /** One step of indentation. */
  readonly unit: string;
  readonly oneLine: boolean;
}

function oneLine(value: Json): string {
  if (isList(value)) return `[${value.map(oneLine).join(", ")}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const members = Object.entries(value).map(([key, child]) => `${JSON.stringify(key)}: ${oneLine(child ?? null)}`);
  return members.length === 0 ? "{}" : `{ ${members.join(", ")} }`;
}

/** Of two members with one name, hosts take the last. */
function indexIn(node: Node, step: KeyPath[number]): number {
  if (typeof step === "number") return step;
  return node.children?.findLastIndex((property) => property.children?.[0]?.value === step) ?? -1;
}

class JsonLayout implements TextLayout {
  readonly text: string;
  readonly #style: Style;
  #tree: Node | undefined;

  constructor(text: string, style: Style) {
    this.text = text;
    this.#style = style;
  }

  get #root(): Node | undefined {
    return this.#tree ??= parseTree(this.text, [], { allowTrailingComma: true });
  }

  replace(path: KeyPath, value: Json): Splice[] {
    const { offset, length } = this.#find(path);
    return [{ start: offset, end: offset + length, text: oneLine(value) }];
  }

  insert(path: KeyPath, value: Json): Splice[] {
    const text = this.text;
    const step = path.at(-1) ?? "";
    if (!this.#root) {
      const end = this.#style.lineEnd;
      return [insertion(text.length, `${/[^\n]$/.test(text) ? end : ""}${this.#lines({ [step]: value }, "")}${end}`)];
    }
    const node = this.#find(path.slice(0, -1));
    const list = this.#list(node);
    const key = typeof step === "string" ? `${JSON.stringify(step)}: ` : "";
    const index = typeof step === "string" ? list.items.length : step;
    const neighbour = list.items[index] ?? list.items.at(-1);
    if (!neighbour && isObject(value) && !this.#style.oneLine && node.length === 2) {
      const whole = this.#lines(key ? { [step]: value } : [value], indentAt(text, node.offset));
      return [insertion(node.offset + 1, whole.slice(1, -1))];
    }
    const spread = neighbour && startsLine(text, neighbour.start);
    const source = spread ? this.#lines(value, indentAt(text, neighbour.start)) : oneLine(value);
    return insertItem(text, list, index, key + source);
  }

  remove(path: KeyPath): Splice[] {
    const node = this.#find(path.slice(0, -1));
    const list = this.#list(node);
    const index = indexIn(node, path.at(-1) ?? "");
    const source = this.text.slice(list.items[index]?.start, list.items[index]?.end);
    const comments: string[] = [];
    const whole = node.type === "object" ? `{${source}}` : source;
    visit(whole, { onComment: (at, length) => void comments.push(whole.slice(at, at + length)) });
    return removeItem(this.text, list, index, comments);
  }

  part(key: string): LayoutPart {
    const { offset: start, length } = this.#find([key]);
    const indent = this.#style.oneLine ? "" : indentAt(this.text, start);
    const layout = this.after(indent + this.text.slice(start, start + length));
    return { start, end: start + length, layout, padding: indent.length };
  }

  after(text: string): TextLayout {
    return new JsonLayout(text, this.#style);
  }

  #find(path: KeyPath): Node {
    let node = this.#root;
    for (const step of path) {
      const child = node?.children?.[indexIn(node, step)];
      node = typeof step === "string" ? child?.children?.[1] : child;
    }
    if (!node) throw new Error("a value is not where it was expected");
    return node;
  }

  #list({ offset, length, children = [] }: Node): CommaList {
    const items = children.map((child) => ({ start: child.offset, end: child.offset + child.length }));
    return { start: offset, end: offset + length, items, blank: BLANK, lineEnd: this.#style.lineEnd };
  }

  /** Formats a value over several lines, in the file's own indentation. A list without objects stays on one line. */
  #lines(value: Json, indent: string): string {
    if (isList(value) && !value.some(isObject)) return oneLine(value);
    const { unit, lineEnd } = this.#style;
    return JSON.stringify(value, null, unit).replaceAll("\n", lineEnd + indent);
  }
}

function jsonSyntax(comments: boolean, trailingCommas: boolean): Syntax {
  return {
    parse(text): Json {
      try {
        return JSON.parse(text);
      } catch {
        const errors: ParseError[] = [];
        const options = { disallowComments: !comments, allowTrailingComma: trailingCommas, allowEmptyContent: true };
        const value = parse(text, errors, options);
        if (!errors[0]) return value ?? {};
        const code = printParseErrorCode(errors[0].error);
        const trailing = /,\s*[\]}]$/.test(text.slice(0, errors[0].offset + 1)) && !trailingCommas;
        const cause = code === "InvalidCommentToken"
          ? "this host allows no comments"
          : trailing
          ? "this host allows no comma after the last item"
          : code;
        throw new Unparsable(text, errors[0].offset, cause.replace(/\B[A-Z]/g, " $&").toLowerCase());
      }
    },
    layout(text): TextLayout {
      const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
      return new JsonLayout(text, { lineEnd: lineEndOf(text), unit, oneLine: !text.includes("\n") });
    },
  };
}

export const STRICT_JSON: Syntax = jsonSyntax(false, false);
export const COMMENTED_JSON: Syntax = jsonSyntax(true, false);
export const JSONC: Syntax = jsonSyntax(true, true);
