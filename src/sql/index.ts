// The public API of `sumstone/sql`: all that needs better-sqlite3.
export type { SqlValue } from './columns.js';
export { sql, SqlResult, type SqlParameters, type SqlRow } from './query.js';
export { exportSqlite, loadSqlite } from './sqlite-file.js';
