export const TEXT_FORMATS = ['tsv', 'csv', 'jsonl', 'spreadsheet'] as const;
export type TextFormat = (typeof TEXT_FORMATS)[number];

const FORMAT_OF_EXTENSION = new Map<string, TextFormat | 'sqlite'>([
  ['csv', 'csv'], ['jsonl', 'jsonl'], ['ndjson', 'jsonl'], ['sqlite', 'sqlite'], ['sqlite3', 'sqlite'], ['db', 'sqlite'],
]);

export function formatOfPath(path: string): TextFormat | 'sqlite' {
  const extension = /\.(\w+)$/.exec(path)?.[1].toLowerCase() ?? '';
  if (/^(gz|json|parquet|xlsx?|zip)$/.test(extension)) throw new TypeError(`An export is not a .${extension} file. Name it .tsv, .csv, .jsonl or .sqlite, or give its format.`);
  return FORMAT_OF_EXTENSION.get(extension) ?? 'tsv';
}
