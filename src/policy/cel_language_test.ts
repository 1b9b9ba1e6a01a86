import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseJson } from "../std/parse_json.ts";
import { compileCondition, evaluateCondition } from "./cel.ts";

const evaluate = (when, args) => evaluateCondition(compileCondition(when, ["args"]), { args });
const answer = (when, args = {}) => {
  const found = evaluate(when, args);
  return typeof found === "boolean" ? found : "fails";
};
const lines = (text) => text.trim().split(/\n\s*/);

Deno.test("functions and macros give what CEL's language definition says", () => {
  for (
    const when of lines(String.raw`
      int("-12") == -12 && int("+7") == 7 && int(-2.9) == -2 && uint("7") == 7u && int(7u) == 7
      double("1e3") == 1000.0 && double(".5") == 0.5 && double("-5.") == -5.0 && double(2) == 2.0
      bool("true") && !bool("0") && string(true) == "true" && string(1.5) == "1.5" && string(7u) == "7"
      size(string(b"\xef\xbb\xbfa")) == 2 && bytes("é") == b"\xc3\xa9" && size(bytes("é")) == 2 && b"a" + b"b" < b"b"
      timestamp(1700000000) == timestamp("2023-11-14T22:13:20Z") && int(timestamp(-1)) == -1
      timestamp("2024-02-29T01:00:00+01:00") == timestamp("2024-02-29T00:00:00Z")
      timestamp("2024-01-02T00:00:00Z") - timestamp("2024-01-01T00:00:00Z") == duration("24h")
      timestamp(0) + duration("1m") > timestamp(59) && duration("1h") - duration("1m") == duration("59m")
      timestamp("0050-03-01T00:00:00Z").getFullYear() == 50 && timestamp("2024-12-31T00:00:00Z").getDayOfYear() == 365
      timestamp("2023-12-31T23:59:59.999999999Z").getFullYear() == 2023
      [timestamp(1700000000)].all(t, [t.getMonth(), t.getDate(), t.getDayOfMonth(), t.getDayOfWeek()] == [10, 14, 13, 2])
      [timestamp(1700000000)].all(t, [t.getHours(), t.getMinutes(), t.getSeconds(), t.getMilliseconds()] == [22, 13, 20, 0])
      [timestamp(1700000000)].all(t, t.getHours("Europe/Paris") == 23 && t.getHours("UTC") == 22 && t.getHours("-08:00") == 14)
      timestamp(1700000000).getMinutes("Asia/Kathmandu") == 58 && timestamp(1700000000).getDate("+02:00") == 15
      duration("1h30m").getMinutes() == 90 && duration("1.5s").getMilliseconds() == 500 && duration("0") < duration("1ns")
      "a/b/c".split("/", 2) == ["a", "b/c"] && "a/b".split("/", 0) == [] && "a/b".split("/", -1) == ["a", "b"]
      "a😀".split("") == ["a", "😀"] && "abc".split("", 2) == ["a", "bc"] && "".split(",") == [""] && "a,".split(",") == ["a", ""]
      "aaa".replace("a", "b", 2) == "bba" && "aaa".replace("a", "$&", -1) == "$&$&$&" && "aa".replace("a", "b", 0) == "aa"
      "a😀".replace("", "-") == "-a-😀-" && "ab".replace("", "-", 2) == "-a-b" && "".replace("", "-") == "-"
      "ab".replace("", "-", 1) == "-ab" && "ab".replace("", "-", 3) == "-a-b-" && "ab".replace("", "-", 0) == "ab"
      size("😀a") == 2 && "😀a".indexOf("a") == 1 && "😀a😀a".lastIndexOf("a") == 3 && "😀a😀a".indexOf("a", 2) == 3
      "😀a".charAt(0) == "😀" && "😀a".charAt(2) == "" && "😀ab".substring(1) == "ab" && "😀ab".substring(0, 2) == "😀a"
      "😀a😀a".lastIndexOf("a", 2) == 1 && "a".indexOf("b") == -1 && "\uffff" < "😀" && "a" < "ab" && !("a" < "a")
      "ÀB".lowerAscii() == "Àb" && "àb".upperAscii() == "àB" && "\u0085 a\t".trim() == "a" && ["a", "b"].join("-") == "a-b"
      "%s %d%% %.1f %x".format([[1, "a"], 2, 2.25, "a"]) == "[1, a] 2% 2.2 61" && "%.1e".format([0.05]) == "5.0e-02"
      "%s".format([{"a": 1, "B": null}]) == "{B: null, a: 1}"
      matches("abc", "b") && "abc".matches("^a.c$") && !"a\n".matches("^a$") && "😀".matches("^.$") && "a".matches("" + "a|b")
      9007199254740993 > 9007199254740992.0 && 1u < 2 && 1 == 1.0 && 7 / 2 == 3 && -7 % 2 == -1 && -(1 + 1) * 2 == -4
      [1, 2, 3].map(x, x * 2) == [2, 4, 6] && [1, 2, 3].map(x, x > 1, x * 2) == [4, 6] && [1, 2].filter(x, x > 1) == [2]
      [1, 2].exists_one(x, x > 1) && ![2, 2].exists_one(x, x > 1) && [].all(x, false) && ![].exists(x, true)
      [1, 2].all(x, [3].all(y, [4].exists(x, x > y)) && x < 3)
      [0, 1].exists(x, 1 / x == 1) && ![0, 1].all(x, 1 / x == 2) && (1 / 0 == 1 || true) && !(1 / 0 == 1 && false)
      {"a": null}.all(k, k == "a") && "a" in {"a": null} && {1: "a"}[1u] == "a" && {"a": 1, "A": 2}["A"] == 2
      {"a": [1]} == {"a": [1.0]} && {"a": 1} != {"b": 1} && [1] + [2] == [1, 2] && [7, 8][1] == 8 && [1] != [1, 2]
      type(1) == int && type([]) == list && type({}) == map && type(null) == null_type && type(int) == type && type(1u) != int
      (true ? 1 : 1 / 0) == 1 && !!true && dyn(1) == 1 && false < true
    `)
  ) assert.deepEqual(evaluate(when, {}), true, when);
});

Deno.test("an expression that CEL calls an error, or whose meaning is unsure, fails", () => {
  const conversions = {
    int: ["", " 1", "1 ", "0x10", "0b1", "1e3", "1.0", "5_000", "٣", "9223372036854775808"],
    uint: ["", "-1", "-0", "0x1"],
    double: ["", " ", "5_000", "inf", "Infinity", "NaN", "0x10", "1,5", "1e400", " 1"],
    bool: ["", "yes"],
    duration: ["", "-", "5", "1d", "1h "],
    timestamp: ["2023-02-31T00:00:00Z", "2023-02-29T00:00:00Z", "2023-01-01T24:00:00Z", "2023-13-01T00:00:00Z"]
      .concat("2023-01-01", "2023-01-01T00:00:00", "2023-01-01T00:00:00+25:00", "0000-01-01T00:00:00Z"),
  };
  for (const [type, texts] of Object.entries(conversions)) {
    for (const text of texts) assert.equal(answer(`${type}(args.text) != null`, { text }), "fails", `${type}(${text})`);
  }
  for (
    const expression of lines(String.raw`
      0.0 / 0.0; 1 / 0; 9223372036854775807 + 1; 0u - 1u; 1 + 1.0; int(1e19); uint(-1); string(b"\xff")
      timestamp(253402300800); timestamp(9223372036854775807); duration(1); int(duration("1s")); string([1])
      timestamp(0).getHours("Nowhere/City"); timestamp(0).getHours("25:00"); timestamp(0).getHours("")
      [1][1]; [1][-1]; [1, 2][true]; [1][0.5]; [1]["0"]; "a"[0]; {"a": 1}.b; {"a": 1, "a": 2}; {1: 1, 1u: 2}; {1.0: 1}
      "😀".charAt(2); "😀".substring(2); "ab".substring(2, 1); "a".indexOf("a", -1); "a".lastIndexOf("a", 2); [1].join()
      "%d".format(["1"]); "%f".format(["NaN"]); "%s".format([]); "".format([1]); "%".format([1]); "%d".format([[1]])
      [0, 1].exists_one(x, 1 / x == 1); [0].map(x, 1 / x); [1].filter(x, x); [1].all(x, x); "ab".exists(x, true)
      1 ? 2 : 3; 1 || false; !1; size(1); size(null); "a" in "abc"; null < 1; has("a".b); has([1].b)
    `).flatMap((line) => line.split("; "))
  ) assert.equal(answer(`[${expression}].size() == 1`), "fails", expression);
});

Deno.test("arguments that a lenient server would read otherwise fail the condition", () => {
  for (
    const [when, json, expected] of [
      ["has(args.opts.force)", '{"opts":"{\\"force\\":true}"}', "fails"],
      ["has(args.opts.force)", '{"opts":[{"force":true}]}', "fails"],
      ["has(args.opts.force)", '{"opts":null}', "fails"],
      ["has(args.opts) && has(args.opts.force)", '{"opts":null}', false],
      ["'k' in args", '{"k":null}', true],
      ["7 in args.byId", '{"byId":{"7":1}}', "fails"],
      ["args.id in {7: true}", '{"id":"7"}', "fails"],
      ["args.ids == [1]", '{"ids":["1"]}', "fails"],
      ["args.ids == [1]", '{"ids":"[1]"}', "fails"],
      ["args.ids != []", '{"ids":"[]"}', "fails"],
      ["args.ids in [[1], [2]]", '{"ids":["2"]}', "fails"],
      ["args.o == {'force': true}", '{"o":{"force":1}}', "fails"],
      ["args.o == {'force': true}", '{"o":{"Force":true,"x":1}}', "fails"],
      ["args.from == args.to", '{"from":1,"to":"1"}', "fails"],
      ["args.id in [0, 'root']", '{"id":"0"}', "fails"],
      ["args.id in [0, 'root']", '{"id":"alice"}', false],
      ["args.id in [0, 'root']", '{"id":5}', false],
      ["args.f in [true, 'always']", '{"f":"yes"}', "fails"],
      ["args.id == 18446744073709551615u", '{"id":18446744073709551615}', true],
      ["args.exists(k, k == 'force')", '{"Force":1}', "fails"],
      ["args.exists(k, k == 'force')", '{"force\\u0000x":1}', "fails"],
      ["args.all(k, k in ['no_proxy', 'NO_PROXY'] && k in {'no_proxy': 1, 'NO_PROXY': 1})", '{"NO_PROXY":1}', true],
      ["args.exists(k, k == 'force' && args[k])", '{"force":false,"Force":true}', "fails"],
      ["args.exists(k, k in ['force', 'all'])", '{"FORCE":1}', "fails"],
      ["args.exists(k, k in {'force': 1})", '{"FORCE":1}', "fails"],
      ["args.exists(k, k.startsWith('admin'))", '{"AdminMode":1}', "fails"],
      ["args.exists(k, k.indexOf('admin') >= 0)", '{"isAdmin":1}', "fails"],
      ["args.exists(k, k.matches('^force$'))", '{"Force":1}', "fails"],
      ["args.exists(k, k.split('.')[0] == 'force')", '{"Force.x":1}', "fails"],
      ["'force' in args.map(k, k)", '{"Force":1}', "fails"],
      ["args.exists(k, k.lowerAscii() == 'size')", '{"\u017fize":1}', "fails"],
      ["args.exists(k, k.lowerAscii() == 'force')", '{"Force":1}', true],
      ["args.exists(k, k == 'force')", '{"dryRun":1}', false],
      ["args.env.all(k, k.matches('^[A-Z]+$'))", '{"env":{"PATH":1}}', true],
      ["args.l.exists(v, v == 'force')", '{"l":["Force"]}', false],
    ]
  ) assert.equal(answer(when, parseJson(json).value), expected, `${when} on ${json}`);
});

Deno.test("string methods agree with a list of code points", () => {
  const text = (maxLength) => fc.array(fc.constantFrom("a", "b", "😀", "\uffff"), { maxLength });
  const property = fc.property(text(8), text(2), fc.nat(8), (points, sought, at) => {
    const args = { s: points.join(""), t: sought.join(""), at: Math.min(at, points.length) };
    const found = [...points, ""].findIndex((_, start) => sought.every((point, n) => points[start + n] === point));
    const expected = { found, size: points.length, rest: points.slice(args.at).join("") };
    const when = `args.s.indexOf(args.t) == args.found && size(args.s) == args.size
      && args.s.substring(args.at) == args.rest && args.s.split(args.t, args.at + 1).join(args.t) == args.s
      && args.s.replace(args.t, args.t, args.at) == args.s`;
    assert.equal(evaluate(when, { ...args, ...expected }), true);
  });
  fc.assert(property, { seed: 5, numRuns: 150 });
});

Deno.test("linear work fits the budget, and more than that fails the condition", () => {
  const args = { l: Array.from({ length: 50_000 }, (_, n) => `item${n}`), s: "a".repeat(1_000_000) };
  for (
    const when of lines(`
      !args.l.map(x, x.lowerAscii()).filter(x, x != "").exists(x, x in ["q", "r", "s"] || x.matches("^q"))
      ("É" + args.s).upperAscii().startsWith("ÉA")
      size(args.s.split("a")) > 1 && args.s.replace("a", "b") != "" && size(args.l.join()) > 1
    `)
  ) assert.equal(evaluate(when, args), true, when);
  for (
    const when of lines(`
      args.l.all(x, args.l.exists(y, x == y)) || true
      args.l.all(x, x in args.l)
      args.l.all(x, args.l == args.l)
      args.l.all(x, !args.s.contains(x))
      size(args.l.map(x, args.l + args.l)) > 0
      size(args.s.replace("a", args.s)) > 0
      size(args.l.join(args.s)) > 0
      args.s.contains(args.s.substring(500000) + "b")
      args.s.matches(args.l[0] + "|a{1000}b")
    `)
  ) assert.match(evaluate(when, args).failure, /too many steps/, when);
});

Deno.test("a condition can read the variables that it was compiled with, and no others", () => {
  const condition = compileCondition('server == "files" && tool.startsWith("write")', ["args", "server", "tool"]);
  assert.equal(evaluateCondition(condition, { args: {}, server: "files", tool: "write_file" }), true);
  assert.throws(() => compileCondition("args.a", ["result"]), /unknown name "args"; this condition can read result/);
  assert.throws(() => compileCondition("[1].all(x, true) && x", []), /unknown name "x"/);
});
