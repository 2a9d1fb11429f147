import { get } from './actions/get.ts';
import { runStep } from './concourse/step.ts';

await runStep((request) => get(request, process.argv[2]));
