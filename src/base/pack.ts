// msgpackr's "pack" entry is plain JavaScript: it never loads the native add-on.
import * as msgpackr from 'msgpackr/pack';
import type { Options, Packr } from 'msgpackr';

export function createPacker(options: Options): Packr {
  return new (msgpackr as unknown as { Packr: typeof Packr }).Packr(options);
}

const metadata = createPacker({ useRecords: false, variableMapSize: true, copyBuffers: true });

/** Standard msgpack. The result is a copy, since msgpackr's own would keep its whole work buffer alive. */
export function pack(value: unknown): Buffer {
  return Buffer.from(metadata.pack(value));
}

/** Only for bytes whose checksum has been checked. */
export function unpack<Value>(bytes: Uint8Array): Value {
  return metadata.unpack(bytes) as Value;
}
