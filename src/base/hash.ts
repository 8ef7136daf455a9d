// A quick 64-bit hash in two 32-bit halves. Bloom filters and load digests store it, so it must never change.
import { least, wordMasks } from './bytes.js';

/** For each length up to eight bytes, the bits of two words that belong to the string. */
const WORD_MASKS = wordMasks(2);

/** The other half of the hash that `hashBytes` returned last. An array element, as returning both would allocate. */
export const secondHalf = new Int32Array(1);

/** Spreads every bit of a word over all the others. */
export function mix(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x7feb352d);
  word = Math.imul(word ^ (word >>> 15), 0x846ca68b);
  return word ^ (word >>> 16);
}

export function hashBytes(view: DataView, start: number, end: number, seed: number): number {
  let first = seed ^ (end - start);
  let second = ~seed;
  for (let at = start; at < end; at = (at + 8) | 0) {
    const rest = least((end - at) | 0, 8) << 1;
    const low = view.getInt32(at, true) & WORD_MASKS[rest];
    const high = view.getInt32((at + 4) | 0, true) & WORD_MASKS[rest | 1];
    // Each half is spread and then fed to the other, so what one step changes the next cannot easily undo.
    first = Math.imul(first ^ low, 0x9e3779b1);
    second = Math.imul(second ^ high, 0x85ebca77);
    first = Math.imul(first ^ (first >>> 15) ^ second, 0xc2b2ae3d);
    second = ((second ^ (second >>> 13)) + ((first << 16) | (first >>> 16))) | 0;
  }
  first = mix((first + second) | 0);
  secondHalf[0] = mix(second ^ first);
  return first;
}
