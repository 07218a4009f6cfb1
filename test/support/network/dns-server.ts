import { createSocket } from 'node:dgram';
import { once } from 'node:events';

/** The IPv4 addresses of a name, or how queries for it fail. */
export type DnsBehaviour = string[] | 'NXDOMAIN' | 'SERVFAIL' | 'REFUSED' | 'silent';

const HEADER_BYTES = 12;
const TYPE_A = 1;
const RESPONSE_CODES = { SERVFAIL: 2, NXDOMAIN: 3, REFUSED: 5 };
/** A pointer to the question's name, type A, class IN, a TTL of 60 s and a data length of 4. */
const A_RECORD_PREFIX = Buffer.from('c00c000100010000003c0004', 'hex');

/** Starts a name server on loopback. A name that is not in `records` gets `defaultBehaviour`. */
export async function startDnsServer() {
  const socket = createSocket('udp4');
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  const server = {
    address: `127.0.0.1:${socket.address().port}`,
    records: new Map<string, DnsBehaviour>(),
    defaultBehaviour: 'NXDOMAIN' as DnsBehaviour,
    queriedNames: new Set<string>(),
    /** Adds a record under a new name, and returns the name. */
    addHost(behaviour: DnsBehaviour = ['127.0.0.1']) {
      const hostname = `host-${server.records.size}.shop.test`;
      server.records.set(hostname, behaviour);
      return hostname;
    },
    close: () => socket.close(),
  };

  socket.on('message', (query, sender) => {
    const labels = [];
    let offset = HEADER_BYTES;
    for (; query[offset] > 0; offset += query[offset] + 1) {
      labels.push(query.toString('ascii', offset + 1, offset + 1 + query[offset]));
    }
    const name = labels.join('.').toLowerCase();
    const behaviour = server.records.get(name) ?? server.defaultBehaviour;
    server.queriedNames.add(name);
    if (behaviour === 'silent') return;

    const addresses = Array.isArray(behaviour) && query.readUInt16BE(offset + 1) === TYPE_A ? behaviour : [];
    const responseCode = Array.isArray(behaviour) ? 0 : RESPONSE_CODES[behaviour];
    const header = [query[0], query[1], 0x81, 0x80 | responseCode, 0, 1, 0, addresses.length, 0, 0, 0, 0];
    const question = query.subarray(HEADER_BYTES, offset + 5);
    const records = addresses.flatMap((address) => [...A_RECORD_PREFIX, ...address.split('.').map(Number)]);
    socket.send(Buffer.from([...header, ...question, ...records]), sender.port, sender.address);
  });
  return server;
}
