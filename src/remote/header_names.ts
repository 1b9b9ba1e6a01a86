const TOKEN = /^[!#$%&'*+.^_`|~0-9A-Za-z-]+$/;
const TRANSPORT =
  /^(?:accept(?:-encoding)?|connection|content-(?:length|type)|expect|host|last-event-id|transfer-encoding|upgrade|mcp-(?:session-id|protocol-version|method|name|param-.*))$/i;

export function isHeaderName(name: string): boolean {
  return TOKEN.test(name);
}

/** Whether the transport sets this header itself, so that users may not configure it. */
export function isTransportHeader(name: string): boolean {
  return TRANSPORT.test(name);
}
