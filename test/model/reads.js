// Asks a table random questions of every kind, and works out the right answers from the replay.
import assert from 'node:assert/strict';
import { isUtf8 } from 'node:buffer';
import { inspect } from 'node:util';
import { bytesOf, getOrAdd, keyOf, sortedEntries } from '../support/keys.js';

/** A key as a caller would give it: as text where it can be, half of the time. */
export function asGiven(random, key) {
  const bytes = bytesOf(key);
  return isUtf8(bytes) && random.chance(0.5) ? bytes.toString() : bytes;
}

/** A value of the replay as the store must give it. */
export function asRead(value) {
  if (typeof value !== 'bigint') return value?.other;
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

const FILTERS = [(value) => typeof value === 'number' && value % 2 === 0, (value) => typeof value !== 'number', (value) => value === 3];

function randomCellQuery(random, shape, now) {
  const maybe = (probability, make) => (random.chance(probability) ? make() : undefined);
  const column = () => random.pick(shape.families) + (random.chance(0.3) ? '' : `:${shape.place().qualifier}`);
  return {
    columns: maybe(0.3, () => random.list(random.below(4), column)),
    from: maybe(0.2, () => shape.place().qualifier),
    to: maybe(0.2, () => shape.place().qualifier.slice(0, 1 + random.below(6))),
    versions: maybe(0.4, () => random.pick([1, 2, Infinity])),
    timeRange: maybe(0.15, () => [now - 1000 * random.below(20), now - 1000 * random.below(3) + random.below(2)]),
    filter: maybe(0.15, () => random.pick(FILTERS)),
  };
}

function randomQuery(random, shape, now) {
  const maybe = (probability, make) => (random.chance(probability) ? make() : undefined);
  const { row } = shape.place();
  const isTuple = random.chance(0.5) && isUtf8(bytesOf(row));
  return {
    ...randomCellQuery(random, shape, now),
    ...maybe(0.3, () => (isTuple ? { tuple: row.split('\0')[0] } : { prefix: row.slice(0, row.length - random.below(3)) })),
    start: maybe(0.25, () => shape.place().row),
    stop: maybe(0.25, () => shape.place().row),
    reverse: maybe(0.4, () => true),
    limit: maybe(0.3, () => random.below(random.pick([4, 3000]))),
  };
}

function optionsOf(random, { tuple, ...query }) {
  const options = Object.fromEntries(Object.entries(query).filter(([, value]) => value !== undefined));
  for (const name of ['prefix', 'start', 'stop', 'from', 'to']) if (name in options) options[name] = asGiven(random, options[name]);
  if (options.columns) options.columns = options.columns.map((column) => asGiven(random, column));
  return tuple === undefined ? options : { ...options, prefix: [bytesOf(tuple).toString()] };
}

/** The cells that a scan must give, but for its limit. */
function select(all, { prefix = '', tuple, start = '', stop, columns, from = '', to, versions = 1, timeRange, filter, reverse }) {
  const cells = all
    .filter(({ row }) => row.startsWith(prefix) && row >= start && (stop === undefined || row < stop) && (tuple === undefined || row.split('\0')[0] === tuple))
    .filter(({ qualifier }) => qualifier >= from && (to === undefined || qualifier <= to || qualifier.startsWith(to)))
    .filter(({ family, qualifier }) => !columns || columns.includes(family) || columns.includes(`${family}:${qualifier}`));
  return (reverse ? cells.reverse() : cells)
    .flatMap(({ row, family, qualifier, versions: kept }) => kept.slice(0, versions).map(({ value, time }) => ({ row, column: `${family}:${qualifier}`, value, time })))
    .filter(({ value, time }) => (!timeRange || (time >= timeRange[0] && time < timeRange[1])) && (!filter || filter(asRead(value))));
}

function assertCells(found, expected, what) {
  let index = 0;
  for (const cell of found) {
    const wanted = expected[index++];
    const [row, column] = [cell.rowBytes.latin1Slice(), cell.columnBytes.latin1Slice()];
    if (row === wanted?.row && column === wanted.column && cell.timestamp === wanted.time && Object.is(cell.value, asRead(wanted.value))) continue;
    const actual = { what, index, row, column, value: cell.value, time: cell.timestamp };
    assert.deepEqual(actual, { what, index, ...wanted, value: asRead(wanted?.value) });
  }
  assert.equal(index, expected.length, `${what} ended after ${index} cells, before ${inspect(expected[index])}`);
}

function groupBy(cells, groupOf) {
  const groups = new Map();
  for (const cell of cells) getOrAdd(groups, groupOf(cell), () => []).push(cell);
  return groups;
}

function assertRow(random, row, cells, what) {
  assert.deepEqual([what, row && keyOf(row.rowBytes), row?.size], [what, cells?.[0].row, cells?.length]);
  if (!row) return;
  assertCells(row, cells, what);
  const { column } = random.pick(cells);
  assert.deepEqual([what, row.get(asGiven(random, column))], [what, asRead(cells.find((cell) => cell.column === column).value)]);
  assert.equal(row.get('c:never written'), undefined);
}

function checkRows(random, table, all, query) {
  const limit = Math.min(query.limit ?? Infinity, 30);
  const options = optionsOf(random, { ...query, limit });
  const expected = [...groupBy(select(all, query), ({ row }) => row).values()].slice(0, limit);
  const rows = [...table.rows(options)];
  assert.equal(rows.length, expected.length, `rows(${inspect(options)}) gave ${rows.length} rows, not ${expected.length}`);
  rows.forEach((row, index) => assertRow(random, row, expected[index], `rows(${inspect(options)})`));
}

function checkTotals(random, table, all, query) {
  const by = random.pick([undefined, undefined, 1, 2, 'column']);
  const options = optionsOf(random, { ...query, by });
  const cells = select(all, query).slice(0, query.limit).filter(({ value }) => typeof value === 'bigint');
  const sumOf = (some) => asRead(some.reduce((sum, { value }) => sum + value, 0n));
  const groups = groupBy(cells, ({ row, column }) => (by === 'column' ? column : by ? (row.split('\0')[by - 1] ?? '') : row));
  const totals = sortedEntries(groups).map(([key, some]) => [key, sumOf(some)]);
  const plain = (found) => found.map(({ rowBytes, columnBytes, value }) => [keyOf(rowBytes ?? columnBytes), value]);
  assert.deepEqual([options, by ? plain(table.sum(options)) : table.sum(options)], [options, by ? totals : sumOf(cells)]);
  const count = random.below(6);
  const best = totals.toSorted(([, left], [, right]) => (left > right ? -1 : Number(left < right))).slice(0, count);
  assert.deepEqual([options, plain(table.top(count, options))], [options, best]);
}

function checkGet(random, table, { row, family, qualifier }, value) {
  const place = [asGiven(random, row), asGiven(random, `${family}:${qualifier}`)];
  assert.deepEqual([place, table.get(...place)], [place, asRead(value)]);
  const isExact = value === undefined || (typeof value === 'bigint' && typeof asRead(value) === 'number');
  if (isExact) assert.equal(table.counter(...place), Number(value ?? 0));
  else assert.throws(() => table.counter(...place), { code: 'INEXACT' });
}

/** `source` is a store or a snapshot. Gets come first and at times alone, since a scan changes the memstore's form. */
export function checkReads(random, source, replay, shape, now, isThorough) {
  for (const name of shape.tables) {
    const table = source.table(name);
    for (let count = Math.min(shape.mostCells, 100); count > 0; count--) {
      const place = { ...shape.place(), family: random.pick(shape.families) };
      checkGet(random, table, place, replay.get(name, place.row, place.family, place.qualifier, now));
    }
    if (!isThorough) continue;
    const all = replay.columns(name, now);
    for (const cell of random.list(Math.min(all.length, 100), () => random.pick(all))) checkGet(random, table, cell, cell.versions[0].value);
    for (const query of [{ versions: Infinity, reverse: random.chance(0.5) }, randomQuery(random, shape, now), randomQuery(random, shape, now)]) {
      const options = optionsOf(random, query);
      assertCells(table.scan(options), select(all, query).slice(0, query.limit), `scan(${inspect(options)})`);
    }
    checkRows(random, table, all, randomQuery(random, shape, now));
    const query = randomQuery(random, shape, now);
    checkTotals(random, table, all, { ...query, columns: query.columns ?? shape.families });
    const [{ row }, cellQuery] = [shape.place(), randomCellQuery(random, shape, now)];
    const [cells] = groupBy(select(all, { ...cellQuery, start: row, stop: `${row}\0` }), () => 0).values();
    assertRow(random, table.row(asGiven(random, row), optionsOf(random, cellQuery)), cells, `row(${inspect(row)}, ${inspect(cellQuery)})`);
  }
}
