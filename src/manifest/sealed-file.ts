// A small file that is read and written whole:  "SUMSTONE" | format version (4) | msgpack | checksum (4)
import { Slab } from '../base/bytes.js';
import { CHECKSUM_BYTES, checkSeal, seal } from '../base/checksum.js';
import { newerFormat } from '../base/errors.js';
import { pack, unpack } from '../base/pack.js';
import { FORMAT_VERSION, MAGIC } from '../storefile/footer.js';

export function encodeSealed(value: unknown): Buffer {
  const slab = Slab.of(Buffer.concat([MAGIC, Buffer.from(Uint32Array.of(FORMAT_VERSION).buffer), pack(value)]));
  seal(slab, 0, 0);
  return slab.contents;
}

export function decodeSealed<Value>(bytes: Buffer, path: string): Value {
  checkSeal(bytes, 0, bytes.length, path, 0);
  const version = bytes.readUInt32LE(MAGIC.length);
  if (version > FORMAT_VERSION) throw newerFormat(path, version, FORMAT_VERSION);
  return unpack<Value>(bytes.subarray(MAGIC.length + 4, -CHECKSUM_BYTES));
}
