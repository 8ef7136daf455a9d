import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { input } from '../../dist/internals.js';

export const FIXTURES = fileURLToPath(new URL('../fixtures/input', import.meta.url));

const scratch = mkdtempSync(join(tmpdir(), 'sumstone-input-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));
let folders = 0;

/** Writes files, given by their relative paths, into a new folder and returns that. */
export function folderOf(files = {}) {
  const folder = join(scratch, String(folders++));
  mkdirSync(folder);
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
  return folder;
}

export function fileOf(name, contents) {
  return join(folderOf({ [name]: contents }), name);
}

/** Reads on this thread. Each cell is [row, qualifier, value], in the order of the input. */
export async function read(paths, options = {}) {
  const plan = await input.planInput(input.findInputs(paths, options), options);
  const cells = [];
  const sink = {
    add(batch) {
      for (let index = 0; index < batch.count; index++) cells.push(Object.values(input.cellAt(batch, index, options.scale ?? 0)));
    },
  };
  const task = { name: 'cells', run: (share, context) => input.readCells(share, sink, context) };
  const { summary } = await input.readInput(plan, task, (share) => share, { threads: 0 });
  return { plan, cells, summary };
}

/** The cells of one file with these contents, as [row, value]. */
export async function pairsOf(name, contents, options) {
  return (await read(fileOf(name, contents), options)).cells.map(([row, , value]) => [row, value]);
}

/** Each record as the text of its fields. */
export async function readRecords(paths, options = {}, request = {}) {
  const plan = await input.planRecords(input.findInputs(paths, options), options, request);
  const records = [];
  const visit = ({ count, columns }) => {
    for (let record = 0; record < count; record++) records.push(columns.map((column) => column.text(record)));
  };
  await input.readInput(plan, { name: 'records', run: (share, context) => input.readRecords(share, visit, context) }, (share) => share, { threads: 0 });
  return { fields: plan.fields, records };
}

export function refusal(message) {
  return { name: 'StoreError', code: 'BAD_INPUT', message };
}
