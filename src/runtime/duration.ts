import parse from 'parse-duration';

/** Converts a duration that the schema accepted, such as `1h30m`, to milliseconds. */
export function parseDuration(text: string): number {
  return parse(text) ?? 0;
}

/** The two largest units of a duration, such as `1h30m`. */
export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const amounts = [seconds / 86_400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const first = amounts.findIndex((amount) => amount > 0);
  if (first < 0) return '0s';
  return amounts.map((amount, unit) => (amount > 0 && unit <= first + 1 ? `${amount}${'dhms'[unit]}` : '')).join('');
}

/** Milliseconds since an ISO time. */
export function ageOf(time: string): number {
  return Date.now() - Date.parse(time);
}
