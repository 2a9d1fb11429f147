/** A server's time: what its latest reply said, plus the time that has passed here since. */
export class ServerClock {
  private offset: number | undefined;

  /** `time` is a `Date` header, or any other text that `Date.parse` reads. */
  note(time: string | undefined): void {
    const parsed = Date.parse(time ?? '');
    if (!Number.isNaN(parsed)) this.offset = parsed - performance.now();
  }

  now(): number | undefined {
    return this.offset === undefined ? undefined : this.offset + performance.now();
  }
}
