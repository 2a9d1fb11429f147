const sortKeys = (_, value) =>
  value && typeof value === 'object' && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => a.localeCompare(b)))
    : value;

/** Equal values give equal text, whatever the order of their keys. */
export const keyOf = (value) => JSON.stringify(value, sortKeys);
export const same = (a, b) => keyOf(a) === keyOf(b);
export const holds = (versions, version) => versions.some((other) => same(other, version));

/** The versions that Concourse knows of one resource, for one image and one source. */
export class History {
  /** Oldest first. */
  versions = [];
  lastCheckSucceeded = false;
  readonly metadata = new Map();

  constructor(readonly identity?: string) {}

  has = (version) => holds(this.versions, version);

  /** A pin need only give some of a version's fields. */
  matching = (pin) => this.versions.find((version) => same({ ...version, ...pin }, version));

  /**
   * Saves the answer of a check or a put, and tells whether any version was new.
   * Only a new version reorders anything, and then the whole answer moves to the top.
   */
  save(versions) {
    if (versions.every(this.has)) return false;
    for (const version of versions) this.versions = [...this.versions.filter((old) => !same(old, version)), version];
    return true;
  }
}
