/** Concourse could not run a step, or read its answer. That runs `on_error`, where an exit code runs `on_failure`. */
export class StepError extends Error {}
