// The map task of a roll-up: batches of bytes in, every projection's cells out, and no object for a record or a group.
import { MAX_QUALIFIER_BYTES, MAX_ROW_BYTES } from '../../base/limits.js';
import { narrow, type Integer } from '../../cell/amount.js';
import { CellMapper, MAX_BATCH_RECORDS, measuresOf, type FieldColumn, type RecordBatch } from '../../input/index.js';
import type { StepRun } from '../step/step-run.js';
import { Cube } from './cube.js';
import { GroupCells, uniteValues, type Exchange } from './group-cells.js';
import type { Amounts } from './groups.js';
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
  /** What a load would do with these fields. It makes the Puts, and rejects the records whose keys are unfit. */
  mapper: CellMapper;
  target: number;
}

/** Adding 0 turns -0, which would stand for no amount, into 0. */
function spread(units: Float64Array, count: number, target: Float64Array, first: number, step: number): void {
  for (let record = 0; record < count; record++) target[first + record * step] = units[record] + 0;
}

export class Projector {
  private readonly run: StepRun;
  private readonly spec: RollupSpec;
  private readonly scale: number;
  private readonly clock: WallClock;
  /** Widest first, so that each comes after any that it can be derived from. */
  private readonly projections: Projection[];
  /** The units of a count. */
  private readonly one: Integer;
  private readonly amounts: Amounts;
  private readonly memoryBytes: number;
  private keys: KeyColumn[] = [];
  private cube = new Cube([], 0);
  private hasFlushed = false;

  constructor(run: StepRun, spec: RollupSpec) {
    const { targets, taskMemoryBytes } = run.job.spec;
    const scale = targets[0].scale;
    this.run = run;
    this.spec = spec;
    this.scale = scale;
    this.clock = new WallClock(spec.zone);
    this.one = narrow(10n ** BigInt(scale));
    this.amounts = { small: new Float64Array(MAX_BATCH_RECORDS * spec.measures.length), carried: new Map() };
    this.memoryBytes = Math.min(MAX_MEMORY_BYTES, taskMemoryBytes * (spec.put ? 0.5 : 0.75));
    this.projections = spec.projections.map(({ table, row }): Projection => ({
      row,
      parts: [...new Set([...row, spec.qualifier ?? row[0]])],
      mapper: new CellMapper({ row, qualifier: spec.qualifier, measures: spec.measures, scale, put: spec.put }),
      target: targets.findIndex((target) => target.table === table),
    })).sort((left, right) => right.parts.length - left.parts.length);
    this.reset();
  }

  async add(batch: RecordBatch): Promise<void> {
    const { spec, keys } = this;
    for (const key of keys) key.read(batch);
    if (spec.put) await this.mapPuts(batch);
    else this.sum(batch);
    const sizeBytes = [...keys, this.cube].reduce((sum, holder) => sum + holder.sizeBytes, 0);
    // After a flush, the old tables linger as garbage while the new ones fill.
    if (sizeBytes > this.memoryBytes / (this.hasFlushed ? 2 : 1)) await this.flush();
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

  /** Gives the groups in order, and starts afresh. */
  private sort(Memory: ArrayBufferConstructor | SharedArrayBufferConstructor): SortedRollup {
    const tables = this.keys.map(({ values }) => values);
    const groups = this.cube.finish(tables.map(({ count }) => count));
    this.reset();
    return sortRollup(tables, groups, Memory);
  }

  private reset(): void {
    this.keys = this.spec.parts.map((part) => new KeyColumn(part, this.clock));
    this.cube = new Cube(this.projections.map(({ parts }) => parts), this.spec.measures.length);
  }

  private sum(batch: RecordBatch): void {
    const { keys } = this;
    if (this.projections.some((projection) => this.mayBeUnfit(projection))) this.checkAll(batch);
    this.cube.add(keys.map(({ ids }) => ids), keys.map(({ values }) => values.count), this.amountsOf(batch), batch.count);
  }

  /** Lays the batch's measures side by side, so that a projection adds them all in one pass. Nulls and bad records add nothing. */
  private amountsOf(batch: RecordBatch): Amounts {
    const { one, amounts: { small, carried } } = this;
    const measures = this.spec.measures.map(({ column }) => (column === undefined ? undefined : measuresOf(batch, column, this.scale)));
    const width = measures.length;
    carried.clear();
    for (const [index, measure] of measures.entries()) {
      if (measure) spread(measure.units, batch.count, small, index, width);
      else for (let record = 0, units = Number(one); record < batch.count; record++) small[record * width + index] = units;
      if (batch.rejectedCount === 0 && (measure ? !measure.hasGaps : typeof one === 'number')) continue;
      for (let record = 0; record < batch.count; record++) {
        const at = record * width + index;
        if (Number.isSafeInteger(small[at]) && !batch.rejected[record]) continue;
        const rare = batch.rejected[record] ? undefined : measure ? measure.rare.get(record) : one;
        small[at] = -0;
        if (rare !== undefined) carried.set(at, rare as bigint);
      }
    }
    return this.amounts;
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
