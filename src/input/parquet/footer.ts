// A Parquet file's fields and row groups.
import type { RowGroup, SchemaElement, SchemaTree } from 'hyparquet';
import { parquetMetadata, parquetSchema } from 'hyparquet/src/metadata.js';
import type { DiskFile } from '../../base/disk.js';
import { MAX_PARQUET_PAGE_BYTES } from '../../base/limits.js';
import { badInput } from '../messages.js';

const MAGIC = 'PAR1';
/** The footer's length, and the magic again. */
const TAIL_BYTES = 8;

export interface ParquetField {
  /** The members of a struct are named `outer.inner`. */
  name: string;
  element: SchemaElement;
  /** Its index among a row group's columns. Undefined for a list or a map, which cannot be read. */
  column: number | undefined;
  /** The definition level of a value that is not null. */
  presentLevel: number;
}

export interface Footer {
  fields: ParquetField[];
  groups: RowGroup[];
}

export function readFooter(file: DiskFile, sizeBytes: number): Footer {
  const lastBytes = (count: number): Buffer => {
    const bytes = Buffer.alloc(Math.min(count, sizeBytes));
    file.readSome(bytes, sizeBytes - bytes.length);
    return bytes;
  };
  const tail = lastBytes(TAIL_BYTES);
  if (tail.toString('latin1', 4) !== MAGIC) {
    throw badInput(`${file.path} is cut short, encrypted or not Parquet: it does not end in ${MAGIC}. Copy or write the file again.`);
  }
  try {
    if (tail.readUInt32LE() > MAX_PARQUET_PAGE_BYTES) throw new RangeError('it is too long');
    const metadata = parquetMetadata(lastBytes(tail.readUInt32LE() + TAIL_BYTES), { geoparquet: false });
    const rows = metadata.row_groups.reduce((sum, group) => sum + group.num_rows, 0n);
    if (rows !== metadata.num_rows) throw new RangeError('its counts of rows disagree');
    return { fields: fieldsOf(parquetSchema(metadata)), groups: metadata.row_groups };
  } catch (error) {
    throw badInput(`${file.path} has a damaged Parquet footer (${(error as Error).message}). Copy or write the file again.`, error);
  }
}

function fieldsOf(root: SchemaTree): ParquetField[] {
  let columns = 0;
  const leavesOf = (node: SchemaTree): number => (node.children.length === 0 ? 1 : node.children.reduce((sum, child) => sum + leavesOf(child), 0));
  const isRepeated = ({ element }: SchemaTree): boolean => element.repetition_type === 'REPEATED';
  const visit = (node: SchemaTree, outerLevel: number): ParquetField[] => {
    const { element, children, path } = node;
    const field = { name: path.join('.'), element, presentLevel: outerLevel + (element.repetition_type === 'REQUIRED' ? 0 : 1) };
    if (isRepeated(node) || children.some(isRepeated)) {
      columns += leavesOf(node);
      return [{ ...field, column: undefined }];
    }
    return children.length === 0 ? [{ ...field, column: columns++ }] : children.flatMap((child) => visit(child, field.presentLevel));
  };
  return root.children.flatMap((child) => visit(child, 0));
}
