import { crc32 } from 'node:zlib';

/** The CRC-32 of a run of bytes, and their number. */
export class Checksum {
  // A CRC soon outgrows V8's small integers. As an object's field, that would change its shape and undo compiled code.
  private readonly numbers = new Float64Array(2);

  get crc(): number {
    return this.numbers[0];
  }

  get lengthBytes(): number {
    return this.numbers[1];
  }

  add(bytes: Uint8Array): void {
    if (bytes.length > 0) this.numbers[0] = crc32(bytes, this.crc);
    this.numbers[1] += bytes.length;
  }
}

// Polynomials over GF(2) as CRC-32 holds them: the top bit is the constant term.
const POLYNOMIAL = 0xedb88320;
const X_TO_THE_8 = 0x00800000;

function multiply(left: number, right: number): number {
  let product = 0;
  for (; left !== 0; left <<= 1) {
    if (left >>> 31) product ^= right;
    right = (right >>> 1) ^ (right & 1 ? POLYNOMIAL : 0);
  }
  return product;
}

/** The CRC-32 of two runs end to end. Each byte of the second multiplies the first's remainder by x^8. */
export function joinChecksums(first: number, second: number, secondLengthBytes: number): number {
  for (let rest = secondLengthBytes, power = X_TO_THE_8; rest > 0; rest = Math.floor(rest / 2), power = multiply(power, power)) {
    if (rest % 2 === 1) first = multiply(first, power);
  }
  return (first ^ second) >>> 0;
}
