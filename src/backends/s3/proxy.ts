import type { Agent, AgentOptions } from 'node:https';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';

export function proxyAgent(proxy: string, secure: boolean, options: AgentOptions): Agent {
  if (!secure) return new HttpProxyAgent(proxy, { keepAlive: true }) as Agent;
  const agent = new HttpsProxyAgent(proxy, { keepAlive: true });
  // The agent's options apply only to the connection to the proxy, so pass the TLS options to the tunnel ourselves.
  const connect = agent.connect.bind(agent);
  agent.connect = (request, target) => connect(request, { ...target, ...options } as typeof target);
  return agent as Agent;
}
