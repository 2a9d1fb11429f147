import { readFileSync } from 'node:fs';
import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { BlockList, isIP } from 'node:net';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { isOn, type S3Settings } from './settings.ts';

/** Reaches `url` through the proxy and with the certificates that the s3 backend would use. */
export async function connectionTo(url: string, settings: S3Settings): Promise<NodeHttpHandler> {
  const { env } = process;
  const target = new URL(url);
  const secure = target.protocol === 'https:';
  const bundle = settings.custom_ca_bundle ?? env.AWS_CA_BUNDLE;
  const tls = secure
    ? { ca: bundle ? readBundle(bundle) : undefined, rejectUnauthorized: !isOn(settings.insecure) }
    : {};
  const options = { keepAlive: true, maxSockets: 32, ...tls };

  const proxy = secure
    ? (settings.https_proxy ?? (env.HTTPS_PROXY || env.https_proxy))
    : (settings.http_proxy ?? (env.HTTP_PROXY || env.http_proxy));
  let agent: HttpAgent = secure ? new HttpsAgent(options) : new HttpAgent(options);
  if (proxy && !bypassesProxy(target, settings.no_proxy ?? (env.NO_PROXY || env.no_proxy || ''))) {
    const { proxyAgent } = await import('./proxy.ts');
    agent = proxyAgent(proxy.includes('://') ? proxy : `http://${proxy}`, secure, options);
  }
  return new NodeHttpHandler({
    ...(secure ? { httpsAgent: agent } : { httpAgent: agent }),
    connectionTimeout: 10_000,
    socketTimeout: 60_000,
  });
}

function readBundle(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new Failure(`The CA bundle for S3 cannot be read: ${messageOf(error)}`);
  }
}

/** Follows Go's rules for `no_proxy`, as the engine does: loopback is never proxied, and entries may be networks. */
export function bypassesProxy({ hostname, port, protocol }: URL, noProxy: string): boolean {
  const host = hostname.replace(/^\[|\]$/g, '');
  const family = isIP(host) === 6 ? 'ipv6' : 'ipv4';
  const hostPort = `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
  return ['127.0.0.0/8', '::1', ...noProxy.toLowerCase().split(',')].some((padded) => {
    const entry = padded.trim().replace(/^\*\./, '.');
    const [network = '', bits] = entry.split('/');
    if (bits && isIP(host) && isIP(network) === isIP(host)) {
      const list = new BlockList();
      list.addSubnet(network, Number(bits), family);
      return list.check(host, family);
    }
    const suffix = entry.startsWith('.') ? entry : `.${entry}`;
    const named = entry !== '' && [host, hostPort].some((name) => name === entry || name.endsWith(suffix));
    return named || entry === '*' || host === 'localhost';
  });
}
