import { callOut } from '../base/errors.js';
import { familyKey, type FamilyName } from '../cell/family-options.js';
import { showKey } from '../cell/keys.js';

/** What `console` and pino both offer. */
export interface Logger {
  info(message: string): void;
  error(message: string): void;
}

const LINES_PER_MINUTE = 10;
const MAX_REMEMBERED_COLUMNS = 10_000;

/**
 * Logs increments that met a value which is no integer, and counts those that no flush or compaction has settled yet.
 * Every read of such a column meets its increment again, so each column counts once.
 */
export class IgnoredLog {
  private readonly logger: Logger;
  private readonly columns = new Map<string, Set<string>>();
  private minuteStart = -Infinity;
  private lines = 0;

  constructor(logger: Logger) {
    this.logger = logger;
  }

  note(name: FamilyName, row: Uint8Array, qualifier: Uint8Array): void {
    const seen = this.columns.get(familyKey(name)) ?? new Set<string>();
    const place = `row ${showKey(row)}, column ${showKey(Buffer.concat([Buffer.from(`${name.family}:`), qualifier]))}`;
    if (seen.has(place)) return;
    if (seen.size < MAX_REMEMBERED_COLUMNS) this.columns.set(familyKey(name), seen.add(place));
    if (performance.now() - this.minuteStart >= 60_000) [this.minuteStart, this.lines] = [performance.now(), 0];
    if (++this.lines > LINES_PER_MINUTE) return;
    const more = this.lines === LINES_PER_MINUTE ? ' Others in this minute are only counted.' : '';
    const message = `Ignored an increment of table ${JSON.stringify(name.table)}, ${place}: its value is not an integer.${more}`;
    callOut(() => this.logger.info(message));
  }

  unsettledCount(name: FamilyName): number {
    return this.columns.get(familyKey(name))?.size ?? 0;
  }

  /** A flush or compaction has folded these away and counted them in the manifest. */
  settle(name: FamilyName, { count, examples }: { count: number; examples: { row: Uint8Array; qualifier: Uint8Array }[] }): void {
    for (const { row, qualifier } of examples) this.note(name, row, qualifier);
    if (count > 0) this.columns.delete(familyKey(name));
  }
}
