/** Keyed permutations of whole numbers: a Feistel network on pairs of digits, with AES as its round function. */

import { type Cipheriv, createCipheriv } from 'node:crypto';

const ROUNDS = 10;
const BLOCK_BYTES = 16;

/** A number to permute among those from 0 to `size - 1`. The size is from 2 to 2^63. */
export interface Member {
  value: bigint;
  size: bigint;
}

/** Members as the two digits `high * radix + low`, each below 2^32. */
interface Pairs {
  high: Uint32Array;
  low: Uint32Array;
  radix: Uint32Array;
}

/** Exact below 2^53, and several times as fast as `%` is beyond 32 bits. */
const remainder = (number: number, divisor: number): number => number - Math.floor(number / divisor) * divisor;

function numberAt({ high, low, radix }: Pairs, at: number): bigint {
  return BigInt(high[at]!) * BigInt(radix[at]!) + BigInt(low[at]!);
}

function pairsOf(values: bigint[], radix: Uint32Array): Pairs {
  const [high, low] = [new Uint32Array(values.length), new Uint32Array(values.length)];
  for (let at = 0; at < values.length; at++) {
    const divisor = BigInt(radix[at]!);
    high[at] = Number(values[at]! / divisor);
    low[at] = Number(values[at]! % divisor);
  }
  return { high, low, radix };
}

export class Permutation {
  private readonly cipher: Cipheriv;

  constructor(key: Buffer) {
    this.cipher = createCipheriv('aes-256-ecb', key, null).setAutoPadding(false);
  }

  /** Each member's successor in a secret order of its set, so that no two share one and none stays as it is. */
  apply(members: Member[]): bigint[] {
    const sizes = members.map(({ size }) => size);
    const places = this.walk(
      members.map(({ value }) => value),
      sizes,
      true,
    );
    return this.walk(
      places.map((place, at) => (place + 1n) % sizes[at]!),
      sizes,
      false,
    );
  }

  /** Two digits hold a few numbers beyond the set. A member that lands on one goes round again. */
  private walk(values: bigint[], sizes: bigint[], forward: boolean): bigint[] {
    const walked = [...values];
    for (let left = values.map((_, at) => at); left.length > 0; left = left.filter((at) => walked[at]! >= sizes[at]!)) {
      const radix = new Uint32Array(left.map((at) => Math.floor(Math.sqrt(Number(sizes[at]))) + 1));
      const pairs = pairsOf(
        left.map((at) => walked[at]!),
        radix,
      );
      const input = new DataView(new ArrayBuffer(left.length * BLOCK_BYTES));
      for (let step = 0; step < ROUNDS; step++) this.round(pairs, forward ? step : ROUNDS - 1 - step, forward, input);
      for (let pair = 0; pair < left.length; pair++) walked[left[pair]!] = numberAt(pairs, pair);
    }
    return walked;
  }

  /** One call of the cipher serves all pairs, since a call costs far more than a block. */
  private round({ high, low, radix }: Pairs, round: number, forward: boolean, input: DataView): void {
    const [changed, kept] = round % 2 === 0 ? [high, low] : [low, high];
    for (let at = 0; at < radix.length; at++) {
      input.setUint32(at * BLOCK_BYTES, kept[at]!);
      input.setUint32(at * BLOCK_BYTES + 4, radix[at]!);
      input.setUint32(at * BLOCK_BYTES + 8, round);
    }
    const bytes = this.cipher.update(input);
    const output = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let at = 0; at < radix.length; at++) {
      const divisor = radix[at]!;
      const random = output.getUint16(at * BLOCK_BYTES) * 2 ** 32 + output.getUint32(at * BLOCK_BYTES + 2);
      changed[at] = remainder(changed[at]! + (forward ? random : -random), divisor);
    }
  }
}
