// Loaded only to sign in with a credentials file. The build makes it a file of its own.
export { GoogleAuth, gaxios } from 'google-auth-library';
