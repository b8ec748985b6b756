/** Little-endian integers in another width. Unless a value is NULL, the bytes left off must hold only its sign. */
export function resized(from: Buffer, size: number, width: number, signed: boolean, nulls?: Uint8Array | null): Buffer {
  if (size === width) return from;
  const into = Buffer.allocUnsafe((from.length / size) * width);
  const kept = Math.min(size, width);
  for (let row = 0, start = 0, at = 0; start < from.length; row++, start += size, at += width) {
    const fill = signed && from[start + kept - 1]! >= 0x80 ? 0xff : 0;
    for (let byte = 0; byte < width; byte++) into[at + byte] = byte < kept ? from[start + byte]! : fill;
    for (let byte = kept; byte < size; byte++) {
      if (from[start + byte] !== fill && !nulls?.[row]) throw new Error('a number is too large for its stated type');
    }
  }
  return into;
}

/** 16-bit floats as 32-bit ones. */
export function halfFloats(bytes: Buffer): Buffer {
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  return Buffer.from(
    Float32Array.from({ length: bytes.length / 2 }, (_, row) => view.getFloat16(row * 2, true)).buffer,
  );
}
