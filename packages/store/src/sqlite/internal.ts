// For the home, which depends on one exact version of this package. Not public API.
export { Connection } from './connection.js';
