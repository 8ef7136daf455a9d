// Every stated limit. docs/operations.md lists them for users.

export const MAX_ROW_BYTES = 32_767;
export const MAX_QUALIFIER_BYTES = 32_767;
/** Of a table name, a family name or a load id. */
export const MAX_NAME_BYTES = 255;
export const MAX_VALUE_BYTES = 16 << 20;
export const MAX_BATCH_BYTES = 64 << 20;
/** Of one record of a load's input. */
export const MAX_RECORD_BYTES = 16 << 20;
/** Of one record of delimited text. */
export const MAX_FIELDS = 16_384;
/** Of a Parquet footer, dictionary or other page that must be unpacked whole. Pages of plain values need not be. */
export const MAX_PARQUET_PAGE_BYTES = 128 << 20;
export const MAX_SCALE = 18;
export const MAX_VERSIONS = 1000;
/** Store files that one thread keeps open. Others are opened again when they are needed. */
export const MAX_OPEN_FILES = 96;
export const MAX_OPEN_FILES_IN_WORKER = 16;
/** For sorting a load and for the memstore. */
export const DEFAULT_MEMORY_BYTES = 128 << 20;
export const LEAST_MEMORY_BYTES = 1024;
