// A quick 64-bit hash in two 32-bit halves. Bloom filters and load digests store it, so it must never change.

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
  for (let at = start; at < end; at += 4) {
    let word = view.getInt32(at, true);
    if (end - at < 4) word &= (1 << ((end - at) << 3)) - 1;
    first = Math.imul(first ^ word, 0x9e3779b1);
    first ^= first >>> 15;
    second = Math.imul((second + word) | 0, 0x85ebca77);
    second = (second << 13) | (second >>> 19);
  }
  first = mix((first + second) | 0);
  secondHalf[0] = mix(second ^ first);
  return first;
}
