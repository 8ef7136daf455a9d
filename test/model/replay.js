// The store's contract, written as plainly as can be: each commit is applied at once, and an unload replays the rest.
// An integer is a bigint here, and any other value is { other }.
import { getOrAdd, sortedEntries } from '../support/keys.js';

export class Replay {
  #commits = [];
  /** By `table/family`. */
  #families = new Map();

  /** A commit is { time, changes, loadId }. */
  commit(commit) {
    this.#commits.push(commit);
    for (const change of commit.changes) this.#apply(change, commit.time);
  }

  unload(id) {
    this.#replay(this.#commits.filter(({ loadId }) => loadId !== id));
  }

  copy() {
    const copy = new Replay();
    copy.#replay(this.#commits);
    return copy;
  }

  #replay(commits) {
    this.#commits = [];
    this.#families = new Map();
    for (const commit of commits) this.commit(commit);
  }

  family(table, name) {
    return getOrAdd(this.#families, `${table}/${name}`, () => ({ table, name, maxVersions: 1, ttlSeconds: null, rows: new Map() }));
  }

  get families() {
    return sortedEntries(this.#families).map(([, family]) => family);
  }

  #apply(change, time) {
    const { type, table, row, qualifier, value } = change;
    if (type === 'deleteRow') return this.families.forEach((family) => family.table === table && family.rows.delete(row));
    const family = this.family(table, change.family);
    if (type === 'deleteFamily') return family.rows.delete(row);
    if (type === 'configure') return configure(family, change.options, time);
    if (type === 'expire') return family.rows.forEach((columns) => columns.forEach((_, key) => key < qualifier && columns.delete(key)));
    const columns = getOrAdd(family.rows, row, () => new Map());
    const versions = liveVersions(family, columns.get(qualifier), time);
    if (type === 'delete') versions.length = 0;
    else if (type === 'put' || versions.length === 0) versions.unshift({ value, time });
    else versions[0] = { value: typeof versions[0].value === 'bigint' ? versions[0].value + value : versions[0].value, time };
    columns.set(qualifier, versions.slice(0, family.maxVersions));
  }

  /** Every live column of a table in order, as { row, family, qualifier, versions }, with the newest version first. */
  columns(table, now) {
    const families = this.families.filter((family) => family.table === table);
    const rows = [...new Set(families.flatMap((family) => [...family.rows.keys()]))].sort();
    return rows
      .flatMap((row) => families.flatMap((family) => sortedEntries(family.rows.get(row) ?? []).map(([qualifier, versions]) => {
        return { row, family: family.name, qualifier, versions: liveVersions(family, versions, now) };
      })))
      .filter(({ versions }) => versions.length > 0);
  }

  get(table, row, name, qualifier, now) {
    const family = this.family(table, name);
    return liveVersions(family, family.rows.get(row)?.get(qualifier), now)[0]?.value;
  }
}

function liveVersions({ ttlSeconds }, versions = [], now) {
  return versions.filter(({ time }) => ttlSeconds === null || now - time < ttlSeconds * 1000);
}

function configure(family, options, time) {
  const maxVersions = options.maxVersions ?? family.maxVersions;
  for (const columns of family.rows.values()) {
    columns.forEach((versions, key) => columns.set(key, liveVersions(family, versions, time).slice(0, maxVersions)));
  }
  Object.assign(family, options);
}
