/** The Concourse build that made a run, or the person who made it from the command line. */
export interface Build {
  readonly label: string;
  readonly url?: string;
  /** The job, with its team and pipeline. */
  readonly job?: string;
  /** The build's number within the job, such as `12`, or `12.1` for a rerun. */
  readonly name?: string;
}
