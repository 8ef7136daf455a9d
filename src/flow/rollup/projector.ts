// The map task of a roll-up: batches of bytes in, every projection's cells out, and no object for a record or a group.
import { MAX_QUALIFIER_BYTES, MAX_ROW_BYTES } from '../../base/limits.js';
import { narrow } from '../../cell/amount.js';
import { CellMapper, MAX_BATCH_RECORDS, measuresOf, type FieldColumn, type RecordBatch } from '../../input/index.js';
import type { StepRun } from '../step/step-run.js';
import { GroupCells, uniteValues, type Exchange } from './group-cells.js';
import { Groups, type Amounts } from './groups.js';
import { KeyColumn } from './key-column.js';
import { sortRollup, type SortedRollup } from './sorted-groups.js';
import type { RollupSpec } from './spec.js';
import { WallClock } from './time-buckets.js';

/** A key column keeps an id and a length in one word, and a slab's offsets are 31 bits. */
const MAX_MEMORY_BYTES = 1 << 30;

interface Projection {
  row: number[];
  /** The parts of the row and the qualifier, each once. */
  parts: number[];
  /** Whether it is summed from a wider projection's groups, which are far fewer than the records. */
  isDerived: boolean;
  /** What a load would do with these fields. It makes the Puts, and rejects the records whose keys are unfit. */
  mapper: CellMapper;
  target: number;
}

const covers = (wide: readonly number[], parts: readonly number[]): boolean => parts.every((part) => wide.includes(part));

export class Projector {
  private readonly run: StepRun;
  private readonly spec: RollupSpec;
  private readonly scale: number;
  private readonly clock: WallClock;
  /** Widest first, so that each comes after any that it can be derived from. */
  private readonly projections: Projection[];
  private readonly ones: Amounts;
  private readonly memoryBytes: number;
  private keys: KeyColumn[] = [];
  private groups: Groups[] = [];
  private hasFlushed = false;

  constructor(run: StepRun, spec: RollupSpec) {
    const { targets, taskMemoryBytes } = run.job.spec;
    const scale = targets[0].scale;
    const one = narrow(10n ** BigInt(scale));
    this.run = run;
    this.spec = spec;
    this.scale = scale;
    this.clock = new WallClock(spec.zone);
    this.ones = { units: new Float64Array(MAX_BATCH_RECORDS).fill(typeof one === 'number' ? one : NaN), rare: { get: () => one } };
    this.memoryBytes = Math.min(MAX_MEMORY_BYTES, taskMemoryBytes * (spec.put ? 0.5 : 0.75));
    this.projections = spec.projections.map(({ table, row }): Projection => ({
      row,
      parts: [...new Set([...row, spec.qualifier ?? row[0]])],
      isDerived: false,
      mapper: new CellMapper({ row, qualifier: spec.qualifier, measures: spec.measures, scale, put: spec.put }),
      target: targets.findIndex((target) => target.table === table),
    })).sort((left, right) => right.parts.length - left.parts.length);
    for (const [index, projection] of this.projections.entries()) {
      projection.isDerived = this.projections.slice(0, index).some((wider) => covers(wider.parts, projection.parts));
    }
    this.reset();
  }

  async add(batch: RecordBatch): Promise<void> {
    const { spec, keys } = this;
    for (const key of keys) key.read(batch);
    if (spec.put) await this.mapPuts(batch);
    else this.sum(batch);
    const sizeBytes = [...keys, ...this.groups].reduce((sum, holder) => sum + holder.sizeBytes, 0);
    if (sizeBytes > this.memoryBytes) await this.flush();
  }

  /** Ends a map task. `keep` is given where other threads read the rest of the input, and can take groups over. */
  async finish(keep: ((groups: SortedRollup) => void) | undefined): Promise<void> {
    if (!keep || this.hasFlushed || this.spec.put) return this.flush();
    const sorted = this.sort(SharedArrayBuffer);
    this.run.counts.recordsOut += sorted.projections.reduce((sum, { small }) => sum + small.length, 0);
    keep(sorted);
  }

  /** Writes one range of sorted groups to the tables, and returns how many sums that took. */
  async write(exchange: Exchange): Promise<number> {
    const { counts, output } = this.run;
    const values = uniteValues(exchange.rollups);
    let sumCount = 0;
    for (const [index, projection] of this.projections.entries()) {
      const cells = new GroupCells(exchange, index, projection, this.spec, values);
      sumCount += cells.sumCount;
      counts.recordsOut += await output.addRun(projection.target, cells.batches());
    }
    return sumCount;
  }

  private async flush(): Promise<void> {
    this.hasFlushed = true;
    if (this.spec.put) this.reset();
    else await this.write({ rollups: [this.sort(ArrayBuffer)], range: 0, rangeCount: 1 });
  }

  /** Gives the groups in order, and starts afresh. A narrow projection is first summed from the smallest wider one. */
  private sort(Memory: ArrayBufferConstructor | SharedArrayBufferConstructor): SortedRollup {
    const { groups } = this;
    const tables = this.keys.map(({ values }) => values);
    this.reset();
    for (const [index, { parts, isDerived }] of this.projections.entries()) {
      const wider = groups.slice(0, index).filter((each) => covers(each.parts, parts));
      if (isDerived) groups[index].addGroups(wider.reduce((best, next) => (next.count < best.count ? next : best)), tables.map(({ count }) => count));
    }
    return sortRollup(tables, groups, Memory);
  }

  private reset(): void {
    this.keys = this.spec.parts.map((part) => new KeyColumn(part, this.clock));
    this.groups = this.projections.map(({ parts }) => new Groups(parts, this.spec.measures.length));
  }

  private sum(batch: RecordBatch): void {
    const { keys } = this;
    if (this.projections.some((projection) => this.mayBeUnfit(projection))) this.checkAll(batch);
    let measures = this.spec.measures.map(({ column }) => (column === undefined ? this.ones : measuresOf(batch, column, this.scale)));
    if (batch.rejectedCount > 0) measures = measures.map((amounts) => withoutRejected(amounts, batch));
    const columns = keys.map(({ ids }) => ids);
    const valueCounts = keys.map(({ values }) => values.count);
    for (const [index, { isDerived }] of this.projections.entries()) {
      if (!isDerived) this.groups[index].addRecords(columns, valueCounts, measures, batch.count);
    }
  }

  /** Puts are not summed. */
  private async mapPuts(batch: RecordBatch): Promise<void> {
    const columns = this.checkAll(batch);
    for (const { mapper, target } of this.projections) {
      const cells = mapper.map(batch, columns);
      this.run.counts.recordsOut += cells.count;
      await this.run.output.cells(target, this.memoryBytes / this.projections.length).add(cells);
    }
  }

  /** A record that is bad for one projection is left out of all. */
  private checkAll(batch: RecordBatch): FieldColumn[] {
    const columns = this.keys.map((key) => key.asField(batch.count));
    for (const { mapper } of this.projections) mapper.check(batch, columns);
    return columns;
  }

  private mayBeUnfit({ row }: Projection): boolean {
    const { keys, spec } = this;
    if (spec.qualifier !== undefined && keys[spec.qualifier].longestBytes > MAX_QUALIFIER_BYTES) return true;
    const longestBytes = row.reduce((sum, part) => sum + keys[part].longestBytes, row.length - 1);
    return longestBytes > MAX_ROW_BYTES || (row.length > 1 && row.some((part) => keys[part].hasNul));
  }
}

function withoutRejected({ units, rare }: Amounts, { rejected }: RecordBatch): Amounts {
  return { units: units.map((value, record) => (rejected[record] ? NaN : value)), rare: { get: (record) => (rejected[record] ? undefined : rare.get(record)) } };
}
