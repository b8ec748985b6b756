import { hash } from 'node:crypto';

const BLOCK_BYTES = 128;
const DIGEST_BYTES = 64;
/** Of the messages that share one buffer. */
const SHORT_BYTES = 1024;

/**
 * HMAC-SHA-512 (RFC 2104) of texts, with a key of at most 128 bytes. A digest is a character for each byte. `createHmac`
 * spends most of its time on an object and a buffer for each message.
 */
export function hmacWith(key: Buffer): (message: string) => string {
  function padded(pad: number, room: number): Buffer {
    const bytes = Buffer.alloc(BLOCK_BYTES + room, pad);
    for (let at = 0; at < key.length; at++) bytes[at]! ^= key[at]!;
    return bytes;
  }
  const [inner, outer] = [padded(0x36, SHORT_BYTES), padded(0x5c, DIGEST_BYTES)];
  const bySize: Buffer[] = [];

  function innerOf(message: string): Buffer {
    if (message.length * 3 > SHORT_BYTES) return Buffer.concat([inner.subarray(0, BLOCK_BYTES), Buffer.from(message)]);
    const size = inner.write(message, BLOCK_BYTES);
    bySize[size] ??= inner.subarray(0, BLOCK_BYTES + size);
    return bySize[size];
  }

  return (message) => {
    outer.write(hash('sha512', innerOf(message), 'binary'), BLOCK_BYTES, 'latin1');
    return hash('sha512', outer, 'binary');
  };
}
