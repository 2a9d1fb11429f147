import { createReadStream, statSync } from 'node:fs';
import { type Agent, type IncomingHttpHeaders, type IncomingMessage, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { pipeline, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { codeOf, Failure, messageOf } from '../failure.ts';
import { dig, jsonIn } from '../json.ts';
import { getOrAdd } from '../maps.ts';

import { agentFor } from './agent.ts';
import { withRetries } from './retry.ts';
import { ServerClock } from './server-clock.ts';

export type Headers = Record<string, string>;
type Part = { readonly text: string } | { readonly file: string };

export interface Call {
  /** Completes "Could not …". */
  readonly doing: string;
  readonly method?: string;
  readonly url: string | URL;
  readonly headers?: Headers;
  /** Sent one after another. Files are streamed. */
  readonly body?: readonly Part[];
  /** Gives the headers that sign the request. It is asked again for each attempt. */
  readonly sign?: (method: string, url: URL, headers: Headers) => Promise<Headers>;
  /** Added to the server's words, by status. */
  readonly hints?: Readonly<Record<number, string>>;
  /** For a machine's own metadata service, which is never behind a proxy and answers at once if it is there. */
  readonly local?: boolean;
}

/** The server answered, but not with success. */
export class Refusal extends Failure {
  constructor(
    message: string,
    readonly status: number,
    readonly headers: IncomingHttpHeaders,
  ) {
    super(message);
  }
}

export function isRefusal(error: unknown, ...statuses: number[]): error is Refusal {
  return error instanceof Refusal && statuses.includes(error.status);
}

/** HTTP requests that take the engine's route. Each is retried as a whole, body included, and each failure is explained. */
export class Rest {
  readonly clock = new ServerClock();
  private readonly agents = new Map<string, Promise<Agent>>();

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  async send<T>(call: Call, read: (reply: IncomingMessage) => Promise<T>): Promise<T> {
    if (!URL.canParse(String(call.url))) throw new Failure(`Could not ${call.doing}: its address is not a URL.`);
    const url = new URL(call.url);
    const attempt = async (): Promise<T> => {
      const reply = await this.exchange(call, url);
      const { statusCode: status = 0, headers } = reply;
      this.clock.note(headers.date);
      if (status < 300) return read(reply);
      const lines = [`Could not ${call.doing}: the server answered ${status} ${wordsIn(await text(reply))}`.trim()];
      throw new Refusal(lines.concat(call.hints?.[status] ?? []).join('\n'), status, headers);
    };
    try {
      return await withRetries(attempt, isTransient, call.local ? 2 : 5);
    } catch (error) {
      if (error instanceof Failure) throw error;
      const reason = messageOf(error) || codeOf(error);
      if (codeOf(error) === 'ENOSPC') throw new Failure(`Could not ${call.doing}: ${reason}`);
      const hint = isUntrusted(error)
        ? 'If it has a private CA, name that as SSL_CERT_FILE in env.'
        : 'Check the endpoint, the proxy and the network.';
      throw new Failure(`Could not ${call.doing}: ${url.origin} is unreachable (${reason}). ${hint}`);
    }
  }

  json<T>(call: Call): Promise<T> {
    return this.send(call, async (reply) => {
      const value = jsonIn(await text(reply));
      if (value) return value as T;
      throw new Failure(`Could not ${call.doing}: the server's answer is not JSON. Check the endpoint and the proxy.`);
    });
  }

  agent(url: URL, local = false): Promise<Agent> {
    return getOrAdd(this.agents, url.origin, () => agentFor(url, this.env, local ? { noProxy: '*' } : {}));
  }

  private async exchange(call: Call, url: URL): Promise<IncomingMessage> {
    const { method = 'GET', body, local } = call;
    const sizes = body?.map((part) => ('text' in part ? Buffer.byteLength(part.text) : statSync(part.file).size));
    const headers: Headers = { 'user-agent': 'concourse-terraform-resource', ...call.headers };
    if (sizes) headers['content-length'] = String(sizes.reduce((sum, size) => sum + size, 0));
    const [agent, signature] = await Promise.all([this.agent(url, local), call.sign?.(method, url, headers)]);
    const options = { method, agent, headers: { ...headers, ...signature }, timeout: local ? 5000 : 60_000 };
    return new Promise((resolve, reject) => {
      const request = (url.protocol === 'https:' ? secureRequest : plainRequest)(url, options, resolve);
      request.on('error', reject).on('timeout', () => request.destroy(new Error('it did not answer in time')));
      if (body) pipeline(Readable.from(bytesOf(body)), request, (error) => error && reject(error));
      else request.end();
    });
  }
}

async function* bytesOf(body: readonly Part[]): AsyncIterable<Buffer> {
  for (const part of body) yield* 'text' in part ? [Buffer.from(part.text)] : createReadStream(part.file);
}

function isTransient(error: unknown): boolean {
  if (error instanceof Refusal) return error.status >= 500 || error.status === 429 || error.status === 408;
  return !(error instanceof Failure || isUntrusted(error) || /^ENO(SPC|ENT)$/.test(codeOf(error) ?? ''));
}

function isUntrusted(error: unknown): boolean {
  return /CERT|SIGNATURE/.test(codeOf(error) ?? '');
}

/** The reason in an error's body, which may be JSON, XML or a gateway's page. */
function wordsIn(body: string): string {
  const json = jsonIn(body);
  const words = dig(json, ['error_description']) ?? dig(json, ['error', 'message']) ?? body;
  return String(words)
    .replace(/(<[^>]*>|\s)+/g, ' ')
    .trim()
    .slice(0, 800);
}
