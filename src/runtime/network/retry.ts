import { setTimeout } from 'node:timers/promises';

export async function withRetries<T>(
  request: () => Promise<T>,
  isTransient: (error: unknown) => boolean,
  retries = 5,
): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await request();
    } catch (error) {
      if (!(attempt < retries && isTransient(error))) throw error;
    }
    // The first failure is usually a keep-alive connection that the server has closed, so the first retry does not wait.
    if (attempt > 0) await setTimeout(Math.min(100 * 2 ** attempt, 5000) * (1 + Math.random()));
  }
}
