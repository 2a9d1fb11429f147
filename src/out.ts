import { put } from './actions/put.ts';
import { runStep } from './concourse/step.ts';

await runStep((request) => put(request, process.argv[2]));
