// Shared with the command, which depends on one exact version of this package. Not public API.
export { dropPostgresStore, setPostgresLedgerAside } from './postgres/repairs.js';
export { openPostgresWitnessRecord, type SharedText } from './postgres/witness-record.js';
