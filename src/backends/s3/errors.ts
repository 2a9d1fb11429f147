import { Failure, messageOf } from '../../runtime/failure.ts';
import { fullDiskText, isTransient, Refusal, unreachableText, wordsIn } from '../../runtime/network/failures.ts';
import type { S3Settings } from './settings.ts';

const BAD_CREDENTIALS = /^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken|InvalidTokenId)$/;
/** Denials that granting our four permissions would not end. */
const OTHER_DENIAL =
  /explicit deny|\bkms\b|object lock|perform:? (?!s3:(GetObject|PutObject|DeleteObject|ListBucket)\b)\w+:/i;

function statusOf(error: unknown): number | undefined {
  const status = (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;
  // A successful status with a body that was cut off counts as a connection failure.
  return status !== undefined && status < 300 ? undefined : status;
}

export function isTransientOnS3(error: unknown): boolean {
  return isTransient(error, statusOf(error)) || nameOf(error) === 'RequestTimeout';
}

/** Missing, forbidden and unreachable are three different answers. A refusal's `code` is S3's name for it. */
export function explainS3(error: unknown, doing: string, settings: S3Settings): Failure {
  if (error instanceof Failure) return error;
  const status = statusOf(error);
  const start = `Could not ${doing} in the bucket "${settings.bucket}"`;
  if (status)
    return Object.assign(new Refusal(`${start}: ${cause(error, status, settings)}`, status), { code: nameOf(error) });
  const server = settings.endpoints?.s3 ?? `S3 in ${settings.region}`;
  return new Failure(`${start}: ${fullDiskText(error) ?? unreachableText(server, error, 'custom_ca_bundle')}`);
}

/** The server's own words come first. A hint follows only where it fits them. */
function cause(error: unknown, status: number, settings: S3Settings): string {
  const name = nameOf(error);
  // The SDK keeps a reply that is not S3's XML, such as a gateway's page, beside its complaint about it.
  const page = (error as { $responseBodyText?: string }).$responseBodyText ?? '';
  const words = wordsIn(page) || `${name}: ${messageOf(error)}`;
  const answer = `the server answered ${status} ${words}`;
  if (name === 'NoSuchBucket') return `${answer}\nSo the bucket does not exist. Create it, or correct its name.`;
  if (BAD_CREDENTIALS.test(name)) return `${answer}\nSo it refused the credentials. Check the keys and the token.`;
  if (status === 301) return `${answer}\nSo the bucket is not in ${settings.region}. Correct the region.`;
  if (name !== 'AccessDenied' || OTHER_DENIAL.test(words)) return answer;
  const arn = `arn:aws:s3:::${settings.bucket}`;
  return (
    `${answer}\nIf access was denied for want of a permission: beside what the backend needs, this resource needs\n` +
    `  s3:GetObject, s3:PutObject and s3:DeleteObject on ${arn}/${settings.key}.concourse/*\n` +
    `  s3:ListBucket on ${arn}`
  );
}

function nameOf(error: unknown): string {
  return (error as Error).name;
}
