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

type ErrorClass = abstract new (...args: never[]) => Error;

/** Gives undefined in place of one kind of error. */
export function unlessThrown<T>(kind: ErrorClass, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    return ignoring(kind)(error);
  }
}

/** The same for a promise's `catch`. */
export function ignoring(kind: ErrorClass): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof kind)) throw error;
  };
}
