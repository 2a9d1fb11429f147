import { createWriteStream } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { log } from '../concourse/log.ts';
import { interruption } from '../runtime/interrupt.ts';
import { LIMITS, MIB, overLimit } from '../runtime/limits.ts';
import { isRefusal } from '../runtime/network/failures.ts';
import type { Call, Rest } from '../runtime/network/rest.ts';

const MOST_REDIRECTS = 10;
const PROGRESS_MS = 5000;

/** Saves what is at a URL as `file`, and resolves to the URL that it came from in the end. */
export async function download(rest: Rest, first: Call, file: string, limit: number = LIMITS.bytes): Promise<URL> {
  let call = first;
  for (let redirects = 0; ; redirects++) {
    interruption.throwIfAborted();
    try {
      await rest.send(call, (reply) => save(reply, file, limit, call.doing));
      return new URL(call.url);
    } catch (error) {
      const location = isRefusal(error, 301, 302, 303, 307, 308) && error.headers.location;
      if (!location || redirects === MOST_REDIRECTS || !URL.canParse(location, String(call.url))) throw error;
      const url = new URL(location, call.url);
      // Credentials are for the host that they were given for.
      call = { ...call, url, headers: url.origin === new URL(call.url).origin ? call.headers : undefined };
    }
  }
}

async function save(reply: IncomingMessage, file: string, limit: number, doing: string): Promise<void> {
  const total = Number(reply.headers['content-length']);
  let size = 0;
  let reported = Date.now();
  async function* counted(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    for await (const chunk of chunks) {
      interruption.throwIfAborted();
      size += chunk.length;
      if (size > limit || total > limit) throw overLimit(`Could not ${doing}: it`, limit, 'MiB');
      if (Date.now() - reported > PROGRESS_MS) {
        reported = Date.now();
        log.line(`  ${Math.round(size / MIB)}${total ? ` of ${Math.round(total / MIB)}` : ''} MiB`);
      }
      yield chunk;
    }
  }
  await pipeline(reply, counted, createWriteStream(file));
}
