// Loaded only to sign in as an application. The build makes it a file of its own.
export { ConfidentialClientApplication } from '@azure/msal-node';
