import { Vector } from '../vector.ts';

/** Shows any bytes as row 0 of a String vector, so that a codec for Strings can take them. */
export class StringCell {
  private readonly starts = new Uint32Array(1);
  private readonly ends = new Uint32Array(1);
  private vector = new Vector(1, {});

  over(bytes: Buffer, start: number, end: number): Vector {
    const { starts, ends } = this;
    if (bytes !== this.vector.bytes) this.vector = new Vector(1, { bytes, starts, ends });
    starts[0] = start;
    ends[0] = end;
    return this.vector;
  }
}
