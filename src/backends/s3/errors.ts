import { codeOf, Failure, messageOf } from '../../runtime/failure.ts';
import type { S3Settings } from './settings.ts';

const BAD_CREDENTIALS = /^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken|InvalidTokenId)$/;
/** Denials that granting our four permissions would not end. */
const OTHER_DENIAL =
  /explicit deny|\bkms\b|object lock|perform:? (?!s3:(GetObject|PutObject|DeleteObject|ListBucket)\b)\w+:/i;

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

/** The server's own words come first. A hint follows only where it fits them. */
function cause(error: unknown, settings: S3Settings): string {
  const [status, name] = [statusOf(error), nameOf(error)];
  if (status === undefined) {
    const server = settings.endpoints?.s3 ?? `S3 in ${settings.region}`;
    const hint = /CERT|SIGNATURE/.test(codeOf(error) ?? '')
      ? 'If it has a private CA, name that in custom_ca_bundle, or as SSL_CERT_FILE in env.'
      : 'Check the endpoint, the proxy and the network.';
    return `${server} is unreachable (${messageOf(error) || codeOf(error)}). ${hint}`;
  }
  // The SDK keeps a reply that is not S3's XML, such as a gateway's page, beside its complaint about it.
  const page = (error as { $responseBodyText?: string }).$responseBodyText?.replace(/(<[^>]*>|\s)+/g, ' ').trim();
  const words = page ? page.slice(0, 500) : `${name}: ${messageOf(error)}`;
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
