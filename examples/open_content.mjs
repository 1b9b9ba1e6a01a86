// Prints one sealed text with only Node and age: node open_content.mjs IDENTITY_FILE audit.jsonl.content/AT
const [fs, crypto, child] = await Promise.all([import("node:fs"), import("node:crypto"), import("node:child_process")]);
const [, file, offset, length] = /(.*):(\d+):(\d+)$/.exec(process.argv[3]), record = Buffer.alloc(+length);
fs.readSync(fs.openSync(file), record, 0, +length, +offset);
const end = 23 + record.readUInt32BE(19), sha512 = (bytes) => crypto.createHash("sha512").update(bytes).digest();
let seed = child.execFileSync("age", ["--decrypt", "--identity", process.argv[2]], { input: record.subarray(23, end) });
for (let step = record.readUInt16BE(17); step > 0; step--) seed = sha512(seed).subarray(32);
const aes = crypto.createDecipheriv("aes-256-gcm", sha512(seed).subarray(0, 32), record.subarray(end, end + 12));
const plain = Buffer.concat([aes.setAuthTag(record.subarray(-16)).update(record.subarray(end + 12, -16)), aes.final()]);
console.log(plain.toString().slice(32).replace(/\0+$/, ""));
