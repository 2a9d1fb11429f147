/** An expected failure. Its message is all that the user sees; any other error is our bug and prints a stack. */
export class Failure extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** A file of the user's does not parse. */
export class ParseFailure extends Failure {}
