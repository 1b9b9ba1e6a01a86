import { fromLibrary, LIBRARY_COST, libraryFunction, type Overload, overload } from "./overload.ts";
import type { Scalar } from "./values.ts";

const DAY_MS = 86_400_000;
const TIME_ZONE_COST = 2000;
const OFFSET = /^([+-]?)([01]\d|2[0-3]):([0-5]\d)(?::(\d\d))?$/;
const toText = libraryFunction("string(a)");

/** Each reads a `Date` whose UTC fields show the wanted zone's time. The CEL library would use the machine's zone. */
const FIELDS: Readonly<Record<string, (date: Date) => number>> = {
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDate: (date) => date.getUTCDate(),
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDayOfWeek: (date) => date.getUTCDay(),
  getDayOfYear: (date) => (date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MS,
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
};

/** `zone` is an offset such as `+02:00`, or a name such as `Europe/Paris`. */
function inZone(timestamp: Scalar, zone: string): Date {
  const time = Date.parse(String(toText(timestamp)));
  const [, sign, hours, minutes, seconds = 0] = OFFSET.exec(zone) ?? OFFSET.exec(namedOffset(time, zone)) ?? [];
  const offset = (Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds);
  return new Date(time + (sign === "-" ? -offset : offset) * 1000);
}

function namedOffset(time: number, timeZone: string): string {
  const text = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" }).format(time);
  return text.slice(text.indexOf("GMT") + 3) || "00:00";
}

export const TIME_METHODS: readonly Overload[] = [
  ...Object.entries(FIELDS).flatMap(([name, read]) => [
    overload(`.${name}`, ["timestamp"], (_, time) => BigInt(read(inZone(time, "00:00"))), LIBRARY_COST),
    overload(`.${name}`, ["timestamp", "string"], (_, time, zone) => BigInt(read(inZone(time, zone))), TIME_ZONE_COST),
  ]),
  ...["getHours", "getMinutes", "getSeconds", "getMilliseconds"].flatMap((name) =>
    fromLibrary(`.${name}`, `a.${name}()`, ["duration"])
  ),
];
