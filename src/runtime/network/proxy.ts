import type { Agent, AgentOptions } from 'node:https';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';

/** `toProxy` is for the connection to the proxy. With `tunnel`, requests go through a tunnel that has those options. */
export function proxyAgent(proxy: string, toProxy: AgentOptions, tunnel: AgentOptions | undefined): Agent {
  if (!tunnel) return new HttpProxyAgent(proxy, { keepAlive: true, ...toProxy }) as Agent;
  const agent = new HttpsProxyAgent(proxy, { keepAlive: true, ...toProxy });
  const connect = agent.connect.bind(agent);
  agent.connect = (request, target) => connect(request, { ...target, ...tunnel } as typeof target);
  return agent as Agent;
}
