import { createServer, request } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { listen } from './machine.ts';

/**
 * Stands between the resource and MinIO on loopback, and notes each request. `proxy.rule` may answer with a fault:
 * an HTTP status, `cut`, `lost` (done, but the reply never comes), or `{status, body}`.
 */
export async function startProxy(tls = undefined) {
  const upstream = new URL(process.env.TEST_S3);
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
      ours: /aws-sdk-js/.test(headers['user-agent']),
      bytes: 0,
    };
    Object.defineProperty(seen, 'body', { value: () => buffer(incoming) });
    proxy.requests.push(seen);
    proxy.mostInFlight = Math.max(proxy.mostInFlight, ++proxy.inFlight);
    outgoing.on('close', () => proxy.inFlight--);
    const fault = await proxy.rule?.(seen);
    if (fault === 'cut') return incoming.socket.destroy();
    if (fault && fault !== 'lost') {
      const code = { 403: 'AccessDenied', 501: 'NotImplemented' }[fault] ?? 'ServiceUnavailable';
      const {
        status = fault,
        body = `<Error><Code>${code}</Code><Message>Injected</Message></Error>`,
        headers: extra,
      } = fault;
      await buffer(incoming).catch(() => {});
      return outgoing.writeHead(status, extra).end(body);
    }
    const onward = request({ host: upstream.hostname, port: upstream.port, method, path: url, headers }, (reply) => {
      if (fault === 'lost') return reply.resume().on('end', () => incoming.socket.destroy());
      outgoing.writeHead(reply.statusCode, reply.headers);
      reply.on('data', ({ length }) => (seen.bytes += length)).pipe(outgoing);
    });
    incoming.on('error', () => onward.destroy()).pipe(onward.on('error', () => incoming.socket.destroy()));
  };
  const server = tls ? createTlsServer(tls, handle) : createServer(handle);
  const port = await listen(server);
  const stop = () => server.close().closeAllConnections();
  return Object.assign(proxy, { port, server, endpoint: `http${tls ? 's' : ''}://127.0.0.1:${port}`, stop });
}
