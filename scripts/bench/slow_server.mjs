// A server that takes 100 ms for each call and works on one at a time, so that a wrong prefetch costs all that it can.
// Each result holds an id that no other has.
import { randomUUID } from "node:crypto";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

const tools = process.argv.slice(2).map((name) => ({ name, inputSchema: { type: "object" } }));

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  if (id === undefined) continue;
  if (method === "tools/call") await setTimeout(100);
  const content = [{ type: "text", text: JSON.stringify({ items: [{ id: randomUUID() }] }) }];
  process.stdout.write(
    `${JSON.stringify({ jsonrpc: "2.0", id, result: method === "tools/list" ? { tools } : { content } })}\n`,
  );
}
