// The models keep keys as Latin-1 strings, one character a byte, so that `<` is bytewise order and a Map can hold them.

export const bytesOf = (key) => Buffer.from(key, 'latin1');
export const keyOf = (bytes) => Buffer.from(bytes).toString('latin1');

export function sortedEntries(map) {
  return [...map].sort(([left], [right]) => (left < right ? -1 : 1));
}

export function getOrAdd(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

/** Keys that are prefixes of each other, tuples, broken UTF-8, and text whose UTF-16 order is not its byte order. */
export const AWKWARD_KEYS = ['', '\0', '\0\0', 'a', 'a\0', 'a\0x', 'a\0y\0z', 'a\x01', 'a.m\0x', 'aa', 'a:b', '\xff', '\xff\xff', '\xfe', 'a\xff', '\xc3']
  .concat(['é', '\uff5e', '😀', '\ufffd', '\ufeffa', '__proto__'].map((text) => keyOf(text)));
