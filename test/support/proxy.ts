import { createServer, request } from 'node:http';
import { createServer as createTlsServer, request as tlsRequest } from 'node:https';
import { connect, createServer as createTcpServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { listen } from './machine.ts';

/**
 * Stands between the resource and MinIO on loopback, and notes each request. `proxy.rule` may answer with a fault:
 * an HTTP status, `cut`, `lost` (done, but the reply never comes), or `{status, body}`. For another server, `answer`
 * plays what that one lacks, in the same form.
 */
export async function startProxy(tls = undefined, { to = process.env.TEST_S3, answer = undefined } = {}) {
  const upstream = new URL(to);
  const proxy = {
    requests: [],
    rule: undefined,
    inFlight: 0,
    mostInFlight: 0,
    ours: () => proxy.requests.filter(({ ours }) => ours),
  };
  const handle = async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const url = incoming.url.replace(/^http:\/\/[^/]+/, '');
    const seen = {
      method,
      path: decodeURIComponent(url),
      headers,
      ours: /aws-sdk-js|concourse-terraform|google-api-nodejs/.test(headers['user-agent']),
      bytes: 0,
    };
    Object.defineProperty(seen, 'body', { value: () => buffer(incoming) });
    proxy.requests.push(seen);
    proxy.mostInFlight = Math.max(proxy.mostInFlight, ++proxy.inFlight);
    outgoing.on('close', () => proxy.inFlight--);
    const fault = await proxy.rule?.(seen);
    if (fault === 'cut') return incoming.socket.destroy();
    const own = (fault === 'lost' || !fault) && (await answer?.(seen));
    if (own && fault) return incoming.socket.destroy();
    if (own || (fault && fault !== 'lost')) {
      const code = { 403: 'AccessDenied', 501: 'NotImplemented' }[fault] ?? 'ServiceUnavailable';
      const {
        status = fault,
        body = `<Error><Code>${code}</Code><Message>Injected</Message></Error>`,
        headers: extra,
      } = own || fault;
      await buffer(incoming).catch(() => {});
      return outgoing.writeHead(status, extra).end(body);
    }
    // A reused connection to MinIO can fail on a busy machine, which would be a fault that no test asked for.
    const agent = to === process.env.TEST_S3 ? false : undefined;
    const options = { host: upstream.hostname, port: upstream.port, method, path: url, headers, ca: tls?.cert, agent };
    const onward = (upstream.protocol === 'https:' ? tlsRequest : request)(options, (reply) => {
      if (fault === 'lost') return reply.resume().on('end', () => incoming.socket.destroy());
      outgoing.writeHead(reply.statusCode, reply.headers);
      reply.on('data', ({ length }) => (seen.bytes += length)).pipe(outgoing);
    });
    incoming.on('error', () => onward.destroy()).pipe(onward.on('error', () => incoming.socket.destroy()));
  };
  const server = tls ? createTlsServer(tls, handle) : createServer(handle);
  // On a busy machine, the engine could send a request just as its idle connection is closed.
  server.keepAliveTimeout = 0;
  const port = await listen(server);
  const stop = () => server.close().closeAllConnections();
  return Object.assign(proxy, { port, server, endpoint: `http${tls ? 's' : ''}://127.0.0.1:${port}`, stop });
}

/** An HTTPS proxy that leads every host to one port on loopback. */
export async function startTunnel(port) {
  const server = createServer((_, response) => response.writeHead(502).end()).on('connect', (_, socket) => {
    const onward = connect(port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    socket
      .on('error', () => onward.destroy())
      .pipe(onward.on('error', () => socket.destroy()))
      .pipe(socket);
  });
  return { url: `http://127.0.0.1:${await listen(server)}`, stop: () => server.close() };
}

/** The same as a SOCKS 5 proxy. */
export async function startSocks(port) {
  const server = createTcpServer((socket) => {
    const connectOnward = () => {
      const onward = connect(port, '127.0.0.1', () => socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0])));
      socket.pipe(onward.on('error', () => socket.destroy())).pipe(socket);
    };
    socket.on('error', () => {}).once('data', () => socket.once('data', connectOnward).write(Buffer.from([5, 0])));
  });
  return { url: `socks5://127.0.0.1:${await listen(server)}`, stop: () => server.close() };
}

/** The same as `startProxy`, in front of PostgreSQL without TLS. A request is a statement, and any status a shutdown. */
export async function startPgProxy() {
  const proxy = { requests: [], rule: undefined, inFlight: 0, ours: () => proxy.requests };
  const fields = 'SFATAL\0C57P03\0MInjected\0\0';
  const shutdown = Buffer.from(`E\0\0\0${String.fromCharCode(fields.length + 4)}${fields}`);
  const server = createTcpServer({ noDelay: true }, async (near) => {
    const far = connect({ port: process.env.TEST_PG_PORT, host: '127.0.0.1', noDelay: true });
    let [ours, lost, pending, scanned] = [undefined, false, Buffer.alloc(0), 0];
    proxy.inFlight++;
    far.on('error', () => {}).on('close', () => near.destroy(void proxy.inFlight--));
    far.on('data', (chunk) => (lost ? chunk.includes('Z\0\0\0\x05') && near.destroy() : near.write(chunk)));
    try {
      for await (const chunk of near) {
        const passes = !ours;
        ours ??= chunk.includes('concourse-terraform');
        if (passes) far.write(chunk);
        else pending = Buffer.concat([pending, chunk]);
        while (pending.length >= scanned + 5 && pending.length > scanned + pending.readInt32BE(scanned + 1)) {
          const type = String.fromCharCode(pending[scanned]);
          scanned += 1 + pending.readInt32BE(scanned + 1);
          if (!'SQpX'.includes(type)) continue;
          const statement = pending.subarray(0, scanned);
          [pending, scanned] = [pending.subarray(scanned), 0];
          const seen = { ours, method: /INSERT|UPDATE|DELETE|CREATE/.test(statement) ? 'PUT' : 'GET' };
          const fault = 'SQ'.includes(type) && proxy.requests.push(seen) && (await proxy.rule?.(seen));
          lost = fault === 'lost';
          if (fault === 'cut') near.destroy();
          else if (fault && !lost) near.end(shutdown);
          else far.write(statement);
        }
      }
    } catch {
      // The client went away.
    }
    far.end();
  });
  return Object.assign(proxy, { port: await listen(server), stop: () => server.close() });
}
