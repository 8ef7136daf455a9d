import { StoreError } from '../base/errors.js';
import { findFamily, type Run } from '../manifest/manifest.js';
import type { Contents } from './contents.js';
import { Family } from './family.js';

/** What one load added to these families of a table, from its own run in each. The caller releases them. */
export function familiesOfLoad(contents: Contents, id: string, families: Family[], table: string): Family[] {
  const load = contents.ledger.require(id);
  if (!load.tables.includes(table)) {
    throw new StoreError('NOT_FOUND', `Load ${JSON.stringify(id)} went into ${load.tables.map((name) => JSON.stringify(name)).join(', ')}, not ${JSON.stringify(table)}.`);
  }
  const loaded = families.filter((family) => load.families.some((name) => name.table === table && name.family === family.family));
  const runs = loaded.map((family): Run => {
    const run = findFamily(contents.manifest, family)!.runs.flatMap((each) => contents.histories.partsOf(each)).find((part) => part.load?.serial === load.serial);
    if (!run) throw new StoreError('UNDO_EXPIRED', `Load ${JSON.stringify(id)} is merged into the totals, and its own cells are kept only while it can be undone.`);
    return run;
  });
  return loaded.map((family, index) => new Family(family, { ...family.options, ttlSeconds: null }, contents.hold(family, [runs[index]]), [], family.onIgnored));
}
