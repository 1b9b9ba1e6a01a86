import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A TCP relay to a port of 127.0.0.1, which can fall silent as a broken network does. Use it with `using`. */
export async function startRelay(port) {
  const sockets = new Set();
  const relay = {
    silent: false,
    connections: 0,
    /** Sees each piece that the server sends. If it gives true, the piece is lost and the connection cut. */
    cutAt: (_piece) => false,
    [Symbol.dispose]() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
  const server = createServer((client) => {
    relay.connections++;
    const upstream = connect(port, "127.0.0.1");
    const end = () => [client, upstream].forEach((socket) => socket.destroy());
    for (const socket of [client, upstream]) sockets.add(socket.on("error", end).on("close", end));
    client.on("data", (piece) => relay.silent || upstream.write(piece));
    upstream.on("data", (piece) => relay.cutAt(piece) ? end() : relay.silent || client.write(piece));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return Object.assign(relay, { port: server.address().port });
}
