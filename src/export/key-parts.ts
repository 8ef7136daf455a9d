/** Narrows a range of rows to those whose keys start with these whole parts, which unlike a tuple may be any bytes. */
export function withinParts(parts: Buffer, start: Buffer | undefined, stop: Buffer | undefined): { start: Buffer; stop: Buffer } {
  // After whole parts comes nothing or a NUL, so the first key past them has the byte 1 there.
  const end = Buffer.concat([parts, Buffer.of(1)]);
  return { start: start && start.compare(parts) > 0 ? start : parts, stop: stop && stop.compare(end) < 0 ? stop : end };
}
