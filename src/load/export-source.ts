// Loads what `export` wrote, with each cell's own family, scale and type. Counters become Increments, and all else Puts.
import { StoreError } from '../base/errors.js';
import { MAX_SCALE } from '../base/limits.js';
import { checkFamilyName } from '../base/names.js';
import { describe, isWholeNumber } from '../base/options.js';
import { fitsSigned64, formatUnits } from '../cell/amount.js';
import { fromStoredValue } from '../cell/value.js';
import { Checksum } from '../input/checksum.js';
import { closeInputs, type InputFile, type InputOptions, refuseIfChanged } from '../input/index.js';
import { withStreams } from '../input/streams.js';
import { type LoadCell, produceFrom } from './iterable-source.js';
import type { FamilyScales, LoadSource, Produced } from './source.js';
import { chooseScale, wrongScale } from './target.js';

/** One cell, as read and not yet checked. It has an amount, packed bytes or else text. */
export interface ExportedCell {
  row: string | Uint8Array;
  family: string;
  qualifier: string | Uint8Array;
  scale: number;
  amount?: string;
  packed?: Uint8Array;
  text?: string;
}

/** Some records, each made when it is asked for. They hold until the next batch. */
export interface ExportBatch {
  count: number;
  cellAt(index: number): ExportedCell;
  /** Where a record is, for a message. */
  locate(index: number): string;
}

/** It adds every byte of the file to the checksum. */
export type ExportReader = (file: InputFile, checksum: Checksum) => AsyncIterable<ExportBatch>;

export type ExportLoadOptions = InputOptions & { replace?: boolean };

const NEEDLESS_OPTIONS = ['family', 'scale', 'sep', 'escape', 'encoding', 'maxBad', 'rejects'] as const;
const LARGEST_DELTA = 2n ** 63n - 1n;
/** A counter past 64 bits is loaded as several increments, up to this many. */
const MAX_PIECES = 1n << 20n;

export function exportSource(table: string, files: InputFile[], read: ExportReader, options: ExportLoadOptions, known: FamilyScales): LoadSource {
  const needless = NEEDLESS_OPTIONS.find((name) => options[name] !== undefined);
  if (needless) {
    closeInputs(files);
    throw new StoreError('BAD_INPUT', `The input is an export, which says all about its cells, so the option ${needless} has no use. To map it anew, give --row and --value.`);
  }
  const put = options.put ?? false;
  return {
    tables: [table],
    files,
    mapping: { exported: true, put },
    settings: options.scale ?? null,
    async produce(taken, workspace): Promise<Produced> {
      const maker = new CellMaker(table, put, (family, scale) => chooseScale({ table, family }, { ...options, scale }, known));
      const tallies = taken.map((file) => ({ file, checksum: new Checksum(), records: 0 }));
      const cells = async function* (): AsyncGenerator<LoadCell[]> {
        for (const tally of tallies) {
          for await (const batch of read(tally.file, tally.checksum)) {
            tally.records += batch.count;
            yield maker.cellsOf(batch);
          }
        }
      };
      const produced = await withStreams(taken, workspace.signal, () => produceFrom(table, cells(), (family) => maker.scales.get(family)!, workspace))
        .finally(() => taken.forEach(refuseIfChanged));
      return {
        ...produced,
        records: tallies.reduce((sum, { records }) => sum + records, 0),
        files: tallies.map(({ checksum, records }) => ({ checksum: checksum.crc, sizeBytes: checksum.lengthBytes, records })),
        assumed: ['The input is an export, whose cells keep their own families and scales.'],
      };
    },
    close: () => closeInputs(files),
  };
}

class CellMaker {
  readonly scales: FamilyScales = new Map();

  constructor(private readonly table: string, private readonly put: boolean, private readonly admit: (family: string, scale: number) => number) {}

  cellsOf(batch: ExportBatch): LoadCell[] {
    const cells: LoadCell[] = [];
    for (let index = 0; index < batch.count; index++) {
      try {
        this.add(batch.cellAt(index), cells);
      } catch (cause) {
        throw new StoreError('BAD_INPUT', `${batch.locate(index)}: ${(cause as Error).message}`, { cause });
      }
    }
    return cells;
  }

  private add({ row, family, qualifier, scale, amount, packed, text }: ExportedCell, cells: LoadCell[]): void {
    if (this.scales.get(family) !== scale) this.addFamily(family, scale);
    const column = typeof qualifier === 'string' ? `${family}:${qualifier}` : Buffer.concat([Buffer.from(`${family}:`), qualifier]);
    if (amount === undefined) cells.push({ row, column, value: packed ? fromStoredValue(packed, scale) : text });
    else for (const delta of piecesOf(amount, scale, this.put ? 1n : MAX_PIECES)) cells.push(this.put ? { row, column, value: delta } : { row, column, delta });
  }

  private addFamily(family: string, scale: number): void {
    checkFamilyName(family);
    isWholeNumber(0, MAX_SCALE)(scale, 'The scale');
    if (this.scales.has(family)) throw wrongScale({ table: this.table, family }, this.scales.get(family)!, scale);
    this.scales.set(family, this.admit(family, scale));
  }
}

/** Amounts within 64 bits that add up to this one. */
function piecesOf(amount: string, scale: number, mostPieces: bigint): (number | bigint | string)[] {
  if (scale === 0 && /^-?\d{1,15}$/.test(amount)) return [Number(amount)];
  const [, whole, fraction = ''] = /^(-?\d{1,40})(?:\.(\d+))?$/.exec(amount) ?? [];
  if (whole === undefined || fraction.length > scale) throw new RangeError(`The counter ${describe(amount)} is not a number with ${scale} decimal places.`);
  let units = BigInt(whole + fraction.padEnd(scale, '0'));
  const pieces: bigint[] = [];
  for (const step = units < 0 ? -LARGEST_DELTA : LARGEST_DELTA; !fitsSigned64(units); units -= step) {
    if (pieces.push(step) >= mostPieces) throw new RangeError(`The counter ${amount} lies too far outside signed 64 bits.`);
  }
  return [...pieces, units].map((piece) => (scale === 0 ? piece : formatUnits(piece, scale)));
}
