import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { BlockList, isIP } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';
import { getOrAdd } from '../maps.ts';
import { trustedCertificates, trusting } from './trust.ts';

/** A backend's own settings, which beat the environment. */
export interface Route {
  readonly httpProxy?: string;
  readonly httpsProxy?: string;
  readonly noProxy?: string;
  /** Trusted in place of the system's certificates. */
  readonly ca?: Buffer;
  readonly insecure?: boolean;
}

const contexts = new Map<object, SecureContext>();

/** Reaches `target` through the proxy and with the certificates that the engine would use. */
export async function agentFor(target: URL, env: NodeJS.ProcessEnv, route: Route = {}): Promise<HttpAgent> {
  const secure = target.protocol === 'https:';
  const tls = secure && { secureContext: contextOf(env, route.ca), rejectUnauthorized: !route.insecure };
  const options = { keepAlive: true, maxSockets: 32, ...tls };
  const proxy = secure
    ? (route.httpsProxy ?? (env.HTTPS_PROXY || env.https_proxy))
    : (route.httpProxy ?? (env.HTTP_PROXY || env.http_proxy));
  if (!proxy || bypassesProxy(target, route.noProxy || env.NO_PROXY || env.no_proxy || '')) {
    return secure ? new HttpsAgent(options) : new HttpAgent(options);
  }
  const url = proxy.includes('://') ? proxy : `http://${proxy}`;
  const toProxy = url.startsWith('https:') ? { secureContext: contextOf(env, route.ca) } : {};
  return (await import('./proxy.ts')).proxyAgent(url, toProxy, secure ? options : undefined);
}

function contextOf(env: NodeJS.ProcessEnv, ca: Buffer | undefined): SecureContext {
  return getOrAdd(contexts, ca ?? env, () => createSecureContext(trusting(ca ?? trustedCertificates(env))));
}

/**
 * Follows Go's rules for `no_proxy`, as the engine does: loopback is never proxied, entries may be networks, and a domain
 * covers its subdomains. The package proxy-agent does none of the three.
 */
export function bypassesProxy({ hostname, port, protocol }: URL, noProxy: string): boolean {
  const host = hostname.replace(/^\[|\]$/g, '');
  const family = isIP(host) === 6 ? 'ipv6' : 'ipv4';
  const hostPort = `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
  return ['127.0.0.0/8', '::1', ...noProxy.toLowerCase().split(',')].some((padded) => {
    const entry = padded.trim().replace(/^\*\./, '.');
    // Go passes over a network that is written in any other way, such as with a mask.
    const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
    if (isIP(host) && isIP(network) === isIP(host) && Number(bits) <= (family === 'ipv6' ? 128 : 32)) {
      const list = new BlockList();
      list.addSubnet(network, Number(bits), family);
      return list.check(host, family);
    }
    const suffix = entry.startsWith('.') ? entry : `.${entry}`;
    const named = entry !== '' && [host, hostPort].some((name) => name === entry || name.endsWith(suffix));
    return named || entry === '*' || host === 'localhost';
  });
}
