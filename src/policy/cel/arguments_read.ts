import { parse } from "@bufbuild/cel";

type Expression = ReturnType<typeof parse>["expr"];

/** The names of the arguments that a condition reads, each with whether the condition also tests that it is there. */
export function argumentsRead(condition: string): Map<string, boolean> {
  const names = new Map<string, boolean>();
  const note = (name: string | undefined, tested: boolean): void => {
    if (name !== undefined) names.set(name, tested || names.get(name) === true);
  };
  const visit = (expression: Expression | undefined): void => {
    const kind = expression?.exprKind;
    if (kind?.case === "selectExpr") {
      if (isArgs(kind.value.operand)) note(kind.value.field, kind.value.testOnly);
      visit(kind.value.operand);
    } else if (kind?.case === "callExpr") {
      const { function: name, target, args: [left, right] } = kind.value;
      if (name === "_[_]" && isArgs(left)) note(textOf(right), false);
      if (name === "@in" && isArgs(right)) note(textOf(left), true);
      [target, ...kind.value.args].forEach(visit);
    } else if (kind?.case === "listExpr") kind.value.elements.forEach(visit);
    else if (kind?.case === "comprehensionExpr") [kind.value.iterRange, kind.value.loopStep].forEach(visit);
  };
  visit(parse(condition).expr);
  return names;
}

function isArgs(expression: Expression | undefined): boolean {
  return expression?.exprKind.case === "identExpr" && expression.exprKind.value.name === "args";
}

function textOf(expression: Expression | undefined): string | undefined {
  const constant = expression?.exprKind.case === "constExpr" ? expression.exprKind.value.constantKind : undefined;
  return constant?.case === "stringValue" ? constant.value : undefined;
}
