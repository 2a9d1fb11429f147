import { codeOf, Failure, messageOf } from '../../runtime/failure.ts';
import { endpointOf, regionOf, type S3Settings } from './settings.ts';

const BAD_CREDENTIALS = /^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken|InvalidTokenId)$/;

/** What the server answered, kept apart from our explanation of it. */
export class S3Failure extends Failure {
  constructor(
    message: string,
    readonly status: number | undefined,
    readonly answer: string,
  ) {
    super(message);
  }
}

function statusOf(error: unknown): number | undefined {
  const status = (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;
  // A successful status with a body that was cut off counts as a connection failure.
  return status !== undefined && status < 300 ? undefined : status;
}

export function isTransient(error: unknown): boolean {
  const status = statusOf(error);
  if (error instanceof Failure) return false;
  if (status === undefined) return !/CERT|SIGNATURE|^ENO(SPC|ENT)$/.test(codeOf(error) ?? '');
  return (status >= 500 && status !== 501) || status === 429 || status === 408 || nameOf(error) === 'RequestTimeout';
}

/** Missing, forbidden and unreachable are three different answers. */
export function explainS3(error: unknown, doing: string, settings: S3Settings): Failure {
  if (error instanceof Failure) return error;
  const [status, name] = [statusOf(error), nameOf(error)];
  return new S3Failure(
    `Could not ${doing} in the bucket "${settings.bucket}": ${cause(error, settings)}`,
    status,
    name,
  );
}

function cause(error: unknown, settings: S3Settings): string {
  const [status, name] = [statusOf(error), nameOf(error)];
  if (status === undefined) {
    const server = endpointOf('s3', settings) ?? `S3 in ${regionOf(settings)}`;
    return `${server} is unreachable (${messageOf(error) || codeOf(error)}). Check the endpoint, the proxy and the network.`;
  }
  if (name === 'NoSuchBucket') return 'the bucket does not exist. Create it, or correct its name.';
  if (BAD_CREDENTIALS.test(name)) return `the server refused the credentials (${name}). Check the keys and the token.`;
  if (status === 301) return `the bucket is not in ${regionOf(settings)}. Correct the region.`;
  if (status !== 403) return `the server answered ${status} ${name}: ${messageOf(error)}`;
  const arn = `arn:aws:s3:::${settings.bucket}`;
  return (
    'access was denied. Beside what the backend itself needs, this resource needs:\n' +
    `  s3:GetObject, s3:PutObject and s3:DeleteObject on ${arn}/${settings.key}.concourse/*\n` +
    `  s3:ListBucket on ${arn}`
  );
}

function nameOf(error: unknown): string {
  return (error as Error).name;
}
