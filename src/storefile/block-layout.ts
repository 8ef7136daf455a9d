// The bytes of a block, shared by its encoder and its readers. docs/file-format.md has the full picture.
//
//   header | lists by bundle | common prefix, first keys | lists by row | lists by cell | other keys | exceptions | compound cells
//
// A block is columnar. Each list holds small integers, less their minimum, in just as many bits as the largest needs.
// So a constant list costs nothing, and any element can be read in place, which is how a get reads a block.

export const MAX_BLOCK_CELLS = 1024;
export const MAX_BLOCK_ROWS = 512;
/**
 * Keys are front-coded in bundles. A bundle's first key shares only the block's common prefix, so a search can start
 * there. The first keys lie together near the header, so that choosing a bundle takes few cache lines.
 */
export const BUNDLE_SHIFT = 4;
export const BUNDLE_ROWS = 1 << BUNDLE_SHIFT;

// Offsets of the header's fields.
export const ROW_COUNT = 0;
export const CELL_COUNT = 2;
export const PREFIX_LENGTH = 4;
export const FLAGS = 6;
export const FIRST_EXCEPTION_CODE = 7;
export const PREFIX_OFFSET = 11;
export const SUFFIXES_OFFSET = 13;
export const EXCEPTIONS_OFFSET = 15;
export const COMPOUNDS_OFFSET = 19;

// Offsets of the lists' descriptors: where the list is (2 bytes), its minimum (2) and its width in bits (1).
/** Where each bundle's first key starts, counted from the end of the prefix, and where the last one ends. */
export const BUNDLE_FIRST_KEYS = 23;
/** Where the suffixes of each bundle's other keys start. */
export const BUNDLE_SUFFIXES = 28;
export const BUNDLE_CELLS = 33;
export const SHARED_LENGTHS = 38;
export const SUFFIX_LENGTHS = 43;
export const CELL_COUNTS = 48;
export const CLEARED = 53;
export const QUALIFIER_IDS = 58;
export const VALUE_CODES = 63;
export const KINDS = 68;
export const TIME_IDS = 73;
/** The sum of the values, as a double, or NaN if that could not be exact. It means something only if all are integers. */
export const VALUE_SUM = 78;
export const HEADER_BYTES = 86;

/** Flag: some value is negative, so codes are zigzag: 0, -1, 1, -2 and so on. */
export const ZIGZAG = 1;
/** Flag: exceptions are 8-byte floats. Otherwise they are 4-byte integers. */
export const WIDE_EXCEPTIONS = 2;

/** An element at any bit offset must fit one 32-bit read. */
export const MAX_WIDTH = 25;

/** Packs `count` values at `at`, fills in the list's descriptor, and returns where the list ends. It overwrites `values[count]`. */
export function packList(view: DataView, list: number, at: number, values: Int32Array, count: number, minimum: number, width: number): number {
  view.setUint16(list, at, true);
  view.setUint16(list + 2, minimum, true);
  view.setUint8(list + 4, width);
  if (width === 0) return at;
  const end = at + ((count * width + 7) >> 3);
  // Narrow elements go two at a time, and an odd one out is paired with a zero.
  const second = 2 * width <= MAX_WIDTH ? 1 : 0;
  const secondShift = width * second;
  values[count] = minimum;
  let pending = 0;
  let pendingBits = 0;
  // The whole word is stored each time and the position moves by the bytes filled, so the loop has no branch.
  for (let index = 0; index < count; index = (index + second + 1) | 0) {
    pending |= ((values[index] - minimum) | ((values[(index + second) | 0] - minimum) << secondShift)) << pendingBits;
    pendingBits = (pendingBits + width + secondShift) | 0;
    view.setInt32(at, pending, true);
    at = (at + (pendingBits >> 3)) | 0;
    // Two shifts, since one of 32 bits would shift by none.
    const half = (pendingBits & ~7) >> 1;
    pending = (pending >>> half) >>> half;
    pendingBits &= 7;
  }
  return end;
}

export function listStart(view: DataView, base: number, list: number): number {
  return base + view.getUint16(base + list, true);
}

export function listMinimum(view: DataView, base: number, list: number): number {
  return view.getUint16(base + list + 2, true);
}

export function listWidth(view: DataView, base: number, list: number): number {
  return view.getUint8(base + list + 4);
}

/** An element less its list's minimum. A loop reads the descriptor once and then calls this. */
export function bitsAt(view: DataView, start: number, width: number, index: number): number {
  const bit = Math.imul(index, width);
  return (view.getInt32((start + (bit >> 3)) | 0, true) >> (bit & 7)) & ~(-1 << width);
}

/** Reads one element of a list of the block at `base`. A constant list is not looked at, as that could miss the cache. */
export function readElement(view: DataView, base: number, list: number, index: number): number {
  const place = view.getInt32(base + list, true);
  const width = listWidth(view, base, list);
  return (place >>> 16) + bitsAt(view, base + (place & 0xffff & ((0 - width) >> 31)), width, index);
}

/** The value of all the list's elements, or -1 if they may differ. */
export function constantOf(view: DataView, base: number, list: number): number {
  return listWidth(view, base, list) === 0 ? listMinimum(view, base, list) : -1;
}

/** Reads `count` elements from `first` on into the start of `target`. */
export function unpackList(view: DataView, base: number, list: number, first: number, count: number, target: Int32Array): void {
  const start = listStart(view, base, list);
  const minimum = listMinimum(view, base, list);
  const width = listWidth(view, base, list);
  if (width === 0) target.fill(minimum, 0, count);
  else for (let index = 0; index < count; index++) target[index] = minimum + bitsAt(view, start, width, (first + index) | 0);
}
