// Loaded only when plain keys are not enough. Naming the three here lets the build leave out the others.
export { fromNodeProviderChain, fromTemporaryCredentials, fromWebToken } from '@aws-sdk/credential-providers';
