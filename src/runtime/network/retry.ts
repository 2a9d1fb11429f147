import pRetry from 'p-retry';

/** The waits double, and are spread out so that puts which collided do not collide again. */
export function withRetries<T>(
  work: () => Promise<T>,
  shouldRetry: (error: unknown) => boolean,
  retries = 5,
): Promise<T> {
  return pRetry(work, { shouldRetry, retries, minTimeout: 100, maxTimeout: 3000, randomize: true });
}
