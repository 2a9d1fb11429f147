import { afterAll } from '@jest/globals';
import { deleteS3States } from './backends.ts';

// Every engine command lists the workspaces of the whole bucket, so states that are left would slow all later tests.
afterAll(deleteS3States);
