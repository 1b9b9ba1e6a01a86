// Writes back every byte that it gets, so that a test can play both the client and the server.
import process from "node:process";

process.stdin.pipe(process.stdout);
