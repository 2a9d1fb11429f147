// Loaded only if there is a proxy. The build makes it a file of its own.
import type { Agent, AgentOptions } from 'node:https';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { SocksProxyAgent } from 'socks-proxy-agent';

const SOCKS = /^socks5h?:/i;

/** `toProxy` is for the connection to the proxy. With `tunnel`, requests go through a tunnel that has those options. */
export function proxyAgent(proxy: string, toProxy: AgentOptions, tunnel: AgentOptions | undefined): Agent {
  const options = { keepAlive: true, ...toProxy };
  if (!tunnel && !SOCKS.test(proxy)) return new HttpProxyAgent(proxy, options) as Agent;
  // Go always leaves it to a SOCKS proxy to look a name up, which this library calls socks5h.
  const agent = SOCKS.test(proxy)
    ? new SocksProxyAgent(proxy.replace(SOCKS, 'socks5h:'), { keepAlive: true })
    : new HttpsProxyAgent(proxy, options);
  const connect = agent.connect.bind(agent);
  agent.connect = (request, target) => connect(request, { ...target, ...tunnel } as typeof target);
  return agent as Agent;
}
