// An environment cannot be destroyed once one that it reads has gone.

export interface Reader {
  readonly name: string;
  /** The names of the environments that it reads. Some may not exist. */
  readonly reads: readonly string[];
}

/** Keeps the given order, except that each comes after all that read it. In a cycle, one has to go first. */
export function readersFirst<T extends Reader>(environments: readonly T[]): T[] {
  const ordered: T[] = [];
  const seen = new Set<T>();
  const place = (environment: T): void => {
    if (seen.has(environment)) return;
    seen.add(environment);
    for (const other of environments) if (other.reads.includes(environment.name)) place(other);
    ordered.push(environment);
  };
  for (const environment of environments) place(environment);
  return ordered;
}
