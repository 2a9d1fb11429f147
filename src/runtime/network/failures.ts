import type { IncomingHttpHeaders } from 'node:http';
import { codeOf, Failure, messageOf } from '../failure.ts';
import { dig, jsonIn } from '../json.ts';

/** The server answered, but not with success. */
export class Refusal extends Failure {
  constructor(
    message: string,
    readonly status: number,
    readonly headers: IncomingHttpHeaders = {},
  ) {
    super(message);
  }
}

export function isRefusal(error: unknown, ...statuses: number[]): error is Refusal {
  return error instanceof Refusal && statuses.includes(error.status);
}

/** Whether another attempt may go better. Without a `status`, no answer came. */
export function isTransient(error: unknown, status = error instanceof Refusal ? error.status : undefined): boolean {
  if (status) return (status >= 500 && status !== 501) || status === 429 || status === 408;
  return !(error instanceof Failure || isUntrusted(error) || isFullDisk(error) || codeOf(error) === 'ENOENT');
}

/** An answer is saved as it arrives, so a request also fails if our own disk is full. */
export function fullDiskText(error: unknown): string | undefined {
  return isFullDisk(error) ? `this worker's disk is full (${messageOf(error)}).` : undefined;
}

/** Says why no answer came. `alternative` is a setting that can name a CA too. */
export function unreachableText(server: string, error: unknown, alternative = ''): string {
  const hint = isUntrusted(error)
    ? `If it has a private CA, name that ${alternative && `in ${alternative}, or `}as SSL_CERT_FILE in env.`
    : 'Check the endpoint, the proxy and the network.';
  return `${server} is unreachable (${messageOf(error) || codeOf(error)}). ${hint}`;
}

/** The reason in an error's body, which may be JSON, XML or a gateway's page. */
export function wordsIn(body: string): string {
  const json = jsonIn(body);
  const words = dig(json, ['error_description']) ?? dig(json, ['error', 'message']) ?? body;
  return String(words)
    .replace(/(<[^>]*>|\s)+/g, ' ')
    .trim()
    .slice(0, 800);
}

function isFullDisk(error: unknown): boolean {
  return codeOf(error) === 'ENOSPC' || codeOf(error) === 'EDQUOT';
}

function isUntrusted(error: unknown): boolean {
  return /CERT|SIGNATURE/.test(codeOf(error) ?? '');
}
