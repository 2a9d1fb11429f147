import type { EngineKind, Env } from '../../model/engine.ts';
import { agentFor } from '../../runtime/network/agent.ts';
import { isTrue, readNamedFile } from '../settings.ts';
import { NodeHttpHandler } from './aws-library.ts';
import type { S3Settings } from './settings.ts';

/** Terraform's backend sends HTTPS through `http_proxy` too, unless it has a proxy for that. OpenTofu's does not. */
export function withProxies(settings: S3Settings, engine: EngineKind, env: Env): S3Settings {
  if (engine === 'opentofu' || env.HTTPS_PROXY || env.https_proxy) return settings;
  return { ...settings, https_proxy: settings.https_proxy ?? settings.http_proxy };
}

/** For a client that works its own endpoint out, such as that of SSO. */
export function anyConnection(settings: S3Settings, env: Env): Pick<NodeHttpHandler, 'handle'> {
  return {
    async handle(request, options) {
      const url = `${request.protocol}//${request.hostname}:${request.port ?? ''}`;
      return (await connectionTo(url, settings, env)).handle(request, options);
    },
  };
}

/** Reaches `url` through the proxy and with the certificates that the s3 backend would use. */
export async function connectionTo(url: string, settings: S3Settings, env: Env): Promise<NodeHttpHandler> {
  const target = new URL(url);
  const secure = target.protocol === 'https:';
  const agent = await agentFor(target, env, {
    httpProxy: settings.http_proxy,
    httpsProxy: settings.https_proxy,
    noProxy: settings.no_proxy,
    ca: secure && settings.custom_ca_bundle ? readNamedFile(settings.custom_ca_bundle, 'custom_ca_bundle') : undefined,
    insecure: isTrue(settings.insecure),
  });
  return new NodeHttpHandler({
    ...(secure ? { httpsAgent: agent } : { httpAgent: agent }),
    connectionTimeout: 10_000,
    socketTimeout: 60_000,
  });
}
