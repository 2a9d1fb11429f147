/** A place in a text, which moves past what is read. */
export class Cursor {
  protected at = 0;

  constructor(protected readonly text: string) {}

  /** `pattern` must be sticky. */
  protected take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text);
    if (match) this.at = pattern.lastIndex;
    return match;
  }
}
