// Between plain rows and the engine's batches and files. Only this file knows what those look like.
//
// A plain row is { key, cleared, cells }, and a cell is { qualifier, covers, pending, versions } as a Column has them.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as engine from '../../dist/internals.js';
import { bytesOf, keyOf } from '../support/keys.js';

const { CellBatch, Column, COMPOUND, FileWriter, LooseCells, MemoryFile, Qualifiers, RunCursor, Slab, StoreFile } = engine;

export const increment = (qualifier, delta, time) => ({ qualifier, covers: false, pending: { delta, firstTime: time, time }, versions: [] });
export const put = (qualifier, value, time) => ({ qualifier, covers: false, pending: undefined, versions: [{ value, time }] });
export const deletion = (qualifier) => ({ qualifier, covers: true, pending: undefined, versions: [] });
export const narrow = (value) => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

const slabOf = (key) => Slab.of(bytesOf(key));

function batchOf(rows) {
  const names = [...new Set(rows.flatMap(({ cells }) => cells.map(({ qualifier }) => qualifier)))].sort();
  const ranks = new Map(names.map((name, rank) => [name, rank]));
  const offsets = new Int32Array(names.length + 1);
  names.forEach((name, rank) => (offsets[rank + 1] = offsets[rank] + name.length));
  const batch = new CellBatch();
  batch.reset(new Qualifiers(slabOf(names.join('')), offsets, names.length));
  batch.reserve(rows.length, rows.reduce((sum, { cells }) => sum + cells.length, 0));
  for (const { key, cleared, cells } of rows) {
    for (const { qualifier, ...column } of cells) batch.addColumn(ranks.get(qualifier), Object.assign(new Column(), column));
    batch.endRow(slabOf(key).view, 0, key.length, 0, Number(cleared));
  }
  return batch;
}

/** Batches of at most `batchCells` cells, so that some end in the middle of a row. */
function* batchesOf(rows, batchCells) {
  let [pieces, room] = [[], batchCells];
  for (const row of rows) {
    let first = 0;
    do {
      pieces.push({ ...row, cells: row.cells.slice(first, (first += room)) });
      room -= Math.max(1, pieces.at(-1).cells.length);
      if (room > 0) continue;
      yield batchOf(pieces);
      [pieces, room] = [[], batchCells];
    } while (first < row.cells.length);
  }
  if (pieces.length > 0) yield batchOf(pieces);
}

export function fileInMemory(rows, batchCells, cache) {
  const memory = new MemoryFile();
  const writer = new FileWriter(memory);
  for (const batch of batchesOf(rows, batchCells)) writer.add(batch);
  return new StoreFile(memory, writer.finish(''), cache);
}

export function writeFile(folder, name, rows) {
  const { source, info } = fileInMemory(rows, 2000);
  writeFileSync(join(folder, name), source.bytes);
  return { ...info, name };
}

export function openFile(folder, info) {
  const memory = new MemoryFile();
  memory.write(readFileSync(join(folder, info.name)), 0);
  return new StoreFile(memory, info);
}

/** The rows of a run from `start` up to `stop`. */
export function readRows(files, { start = '', stop, time = engine.COMMIT_TIME } = {}) {
  const range = { start: slabOf(start), stop: stop === undefined ? undefined : slabOf(stop) };
  const cursor = new RunCursor({ files, time, hidesBefore: undefined }, range, undefined, 20_000);
  const rows = [];
  for (let isContinued = false; cursor.next(); isContinued = cursor.isRowOpen) {
    const { batch } = cursor;
    for (let row = 0; row < batch.rowCount; row++) {
      if (row > 0 || !isContinued) rows.push({ key: keyOf(batch.keyOf(row)), cleared: batch.cleared[row] === 1, cells: [] });
      for (let cell = batch.cellOffsets[row]; cell < batch.cellOffsets[row + 1]; cell++) {
        const column = batch.kinds[cell] === COMPOUND ? batch.columns[batch.values[cell]] : Column.of(batch.kinds[cell], batch.values[cell], batch.times[cell]);
        rows.at(-1).cells.push({ qualifier: keyOf(batch.qualifiers.bytesOf(batch.ranks[cell])), ...column });
      }
    }
  }
  cursor.close();
  return rows;
}

/** Records are { row, qualifier, value }. Neighbours with one key mostly share its slice, as a reader's do. */
export function looseCellsOf(records, arePuts) {
  const cells = new LooseCells(records.length);
  let text = '';
  records.forEach((record, index) => {
    for (const part of ['row', 'qualifier']) {
      const isShared = index % 7 > 0 && record[part] === records[index - 1][part];
      cells[`${part}Starts`][index] = isShared ? cells[`${part}Starts`][index - 1] : text.length;
      cells[`${part}Ends`][index] = isShared ? cells[`${part}Ends`][index - 1] : (text += record[part]).length;
    }
    cells.setValue(index, record.value);
  });
  cells.rowView = cells.qualifierView = slabOf(text).view;
  return Object.assign(cells, { count: records.length, puts: arePuts });
}
