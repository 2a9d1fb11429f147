import { check } from './actions/check.ts';
import { runStep } from './concourse/step.ts';

await runStep(check);
