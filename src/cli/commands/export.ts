import { Option } from 'commander';
import { shellWord } from '../../base/names.js';
import { formatOfPath, TEXT_FORMATS, type TextFormat } from '../../export/formats.js';
import { type ExportOptions, type ExportReceipt, exportTable, type Store } from '../../index.js';
import { defineCommand, type JsonFlag, readStore, runJob } from '../frame.js';
import { failOutput, note, printResult } from '../output.js';
import { addScanArguments, hideOption, type ScanFlags, selectionOf } from '../scan-options.js';
import { countOf, showBytes } from '../words.js';

type Format = TextFormat | 'sqlite';

interface Flags extends ScanFlags, JsonFlag {
  format?: Format;
  out?: string;
  overwrite?: boolean;
}

export const exportCells = defineCommand(
  'export',
  'write a table as TSV, CSV, JSON Lines or SQLite, which load takes back, or as CSV for a spreadsheet',
  'export stats pages --out pages.sqlite',
  'export stats pages --from 2027-01-01 --format spreadsheet --out january.csv',
  'export stats pages --format jsonl | sumstone load copy pages - --id first',
)
  .addOption(new Option('--format <format>', 'by default from the extension of --out, and otherwise tsv').choices([...TEXT_FORMATS, 'sqlite']))
  .option('-o, --out <file>', 'write this file, and not stdout')
  .option('--overwrite', 'replace the file if there is one')
  .action((path: string, name: string, parts: string[], flags: Flags) =>
    readStore(path, async (store) => {
      const { out, overwrite } = flags;
      const format = flags.format ?? (out !== undefined ? formatOfPath(out) : flags.json ? 'jsonl' : 'tsv');
      const { versions, ...options } = selectionOf(store, name, parts, flags).options;
      if ((versions ?? 1) > 1) throw new TypeError('An export has only the newest version of each column. Use scan --versions --json.');
      if (out === undefined && format === 'sqlite') throw new TypeError('A SQLite export needs a file: give --out.');
      const receipt = await (format === 'sqlite' || out !== undefined
        ? runJob((job) => exportFile(store, name, out!, format, { ...options, overwrite, ...job }))
        : exportTable(store, name, process.stdout, { ...options, format }).catch(failOutput));
      if (out !== undefined) await printReceipt(flags, receipt, name, format);
      if (receipt.hasFormulas) note('Some text starts as a formula does. For a file to open in a spreadsheet, use --format spreadsheet.');
      if (receipt.cells === 0 && parts.length > 0 && out === undefined) note('No row starts with those key parts. A file to write goes after --out.');
    }),
  );

addScanArguments(exportCells);
hideOption(exportCells, '--versions');

async function exportFile(store: Store, name: string, path: string, format: Format, options: ExportOptions): Promise<ExportReceipt> {
  if (format !== 'sqlite') return exportTable(store, name, path, { ...options, format });
  return (await import('../../sql/sqlite-file.js')).exportSqlite(store, name, path, options);
}

function printReceipt(flags: Flags, receipt: ExportReceipt, name: string, format: Format): Promise<void> {
  const wayBack = format === 'spreadsheet' ? [] : [`To load it back: sumstone load STORE ${shellWord(name)} ${shellWord(flags.out!)}`];
  return printResult(flags, { ...receipt, format }, `Exported ${countOf(receipt.cells, 'cell')} to ${flags.out} (${showBytes(receipt.bytes)}).`, ...wayBack);
}
