import { createReadStream } from 'node:fs';
import { type Agent, type IncomingMessage, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { pipeline, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Failure } from '../failure.ts';
import { type Content, lengthOf } from '../files.ts';
import { jsonIn } from '../json.ts';
import { getOrAdd } from '../maps.ts';
import { agentFor } from './agent.ts';
import { fullDiskText, isTransient, Refusal, unreachableText, wordsIn } from './failures.ts';
import { withRetries } from './retry.ts';
import { ServerClock } from './server-clock.ts';

export type Headers = Record<string, string>;

export interface Call {
  /** Completes "Could not …". */
  readonly doing: string;
  readonly method?: string;
  readonly url: string | URL;
  readonly headers?: Headers;
  /** Sent one after another. Files are streamed. */
  readonly body?: readonly Content[];
  /** Gives the headers that sign the request. It is asked again for each attempt. */
  readonly sign?: (method: string, url: URL, headers: Headers) => Promise<Headers>;
  /** Added to the server's error message, by status. */
  readonly hints?: Readonly<Record<number, string>>;
  /** For a machine's own metadata service, which is never behind a proxy and answers at once if it is there. */
  readonly local?: boolean;
}

/** HTTP requests through the engine's proxy and certificates. Each is retried as a whole, body included, and each failure is explained. */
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
      return await withRetries(attempt, isTransient, call.local ? 2 : undefined);
    } catch (error) {
      if (error instanceof Failure) throw error;
      throw new Failure(`Could not ${call.doing}: ${fullDiskText(error) ?? unreachableText(url.origin, error)}`);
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

    const headers: Headers = { 'user-agent': 'concourse-terraform-resource', ...call.headers };
    if (body) headers['content-length'] = String(body.reduce((sum, part) => sum + lengthOf(part), 0));
    const [agent, signature] = await Promise.all([this.agent(url, local), call.sign?.(method, url, headers)]);
    const options = { method, agent, headers: { ...headers, ...signature }, timeout: local ? 5000 : 60_000 };
    return new Promise((resolve, reject) => {
      const request = (url.protocol === 'https:' ? secureRequest : plainRequest)(url, options, resolve);
      request.on('error', reject).on('timeout', () => request.destroy(new Error('it did not answer in time')));
      if (body) pipeline(Readable.from(chunksOf(body)), request, (error) => error && reject(error));
      else request.end();
    });
  }
}

async function* chunksOf(body: readonly Content[]): AsyncIterable<Buffer> {
  for (const part of body) yield* 'text' in part ? [Buffer.from(part.text)] : createReadStream(part.file);
}
