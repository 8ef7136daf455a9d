// A split-block bloom filter over row keys: one half of the hash picks a block of four words, and the other sets a
// bit or two in each. A look-up thus touches one cache line. About 2% of absent rows pass.

const BITS_PER_ROW = 9;
const BLOCK_WORDS = 4;

function blockOf(words: Int32Array, firstHalf: number): number {
  return ((firstHalf >>> 0) * 2 ** -32 * words.length) & -BLOCK_WORDS;
}

/** `hashes` has both halves of each row's hash. */
export function buildBloom(hashes: Int32Array, rowCount: number): Int32Array {
  const words = new Int32Array(Math.max(1, Math.ceil((rowCount * BITS_PER_ROW) / (32 * BLOCK_WORDS))) * BLOCK_WORDS);
  for (let row = 0; row < rowCount; row++) {
    const at = blockOf(words, hashes[2 * row]);
    const bits = hashes[2 * row + 1];
    words[at] |= (1 << bits) | (1 << (bits >> 20));
    words[at + 1] |= (1 << (bits >> 5)) | (1 << (bits >> 25));
    words[at + 2] |= 1 << (bits >> 10);
    words[at + 3] |= 1 << (bits >> 15);
  }
  return words;
}

/** 1 or 0, with no branch, so that the processor can wait for several filters at once. */
export function mayContain(words: Int32Array, firstHalf: number, bits: number): number {
  const at = blockOf(words, firstHalf);
  const first = (words[at] >> bits) & (words[at] >> (bits >> 20));
  const second = (words[at + 1] >> (bits >> 5)) & (words[at + 1] >> (bits >> 25));
  return first & second & (words[at + 2] >> (bits >> 10)) & (words[at + 3] >> (bits >> 15)) & 1;
}
