// Signs in to an external account, for which Google's library reads the environment. See sign-in-thread.ts.

import { Rest } from '../../runtime/network/rest.ts';
import { serveSignIn } from '../sign-in-thread.ts';
import { type GoogleSignIn, libraryToken } from './google-library.ts';

serveSignIn((request: GoogleSignIn, env) => libraryToken(request, new Rest(env)));
