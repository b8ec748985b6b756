/**
 * A FlatBuffers table. It begins with the distance back to a list that says where each numbered
 * field lies, if it is there. Tables, strings and vectors are reached by an offset from their field.
 */
export class Table {
  readonly bytes: Buffer;
  private readonly at: number;

  /** `reference` is the place of the offset that leads to the table. */
  constructor(bytes: Buffer, reference = 0) {
    this.bytes = bytes;
    this.at = reference + bytes.readUInt32LE(reference);
  }

  /** Where a field lies, or 0 when it has its default. */
  place(field: number): number {
    const list = this.at - this.bytes.readInt32LE(this.at);
    const entry = 4 + field * 2;
    const offset = entry < this.bytes.readUInt16LE(list) ? this.bytes.readUInt16LE(list + entry) : 0;
    return offset && this.at + offset;
  }

  integer(field: number, width: 1 | 2 | 4 | 8, usual = 0): number {
    const place = this.place(field);
    if (!place) return usual;
    return width === 8 ? Number(this.bytes.readBigInt64LE(place)) : this.bytes.readIntLE(place, width);
  }

  table(field: number): Table | undefined {
    const place = this.place(field);
    return place ? new Table(this.bytes, place) : undefined;
  }

  /** The bytes of a string, or of a vector whose items are `width` bytes each. */
  items(field: number, width = 1): Buffer {
    const place = this.place(field);
    if (!place) return this.bytes.subarray(0, 0);
    const start = place + this.bytes.readUInt32LE(place) + 4;
    const end = start + this.bytes.readUInt32LE(start - 4) * width;
    if (end > this.bytes.length) throw new Error('its metadata is cut short');
    return this.bytes.subarray(start, end);
  }

  tables(field: number): Table[] {
    const references = this.items(field, 4);
    const start = references.byteOffset - this.bytes.byteOffset;
    return Array.from({ length: references.length / 4 }, (_, index) => new Table(this.bytes, start + index * 4));
  }

  /** Makes a field lead to what the same field of another table does. That must lie further on, as a child's does. */
  adopt(field: number, from: Table): void {
    const [place, other] = [this.place(field), from.place(field)];
    this.bytes.writeUInt32LE(other + this.bytes.readUInt32LE(other) - place, place);
  }

  /** Takes the items at ascending `places` out of a vector, in place. */
  remove(field: number, width: number, places: number[]): void {
    const items = this.items(field, width);
    for (const place of places.toReversed()) items.copyWithin(place * width, (place + 1) * width);
    this.bytes.writeUInt32LE(items.length / width - places.length, items.byteOffset - this.bytes.byteOffset - 4);
  }

  /** A vector of 64-bit integers, or of structs that hold `perItem` of them. */
  longs(field: number, perItem: number): number[] {
    const items = this.items(field, perItem * 8);
    return Array.from({ length: items.length / 8 }, (_, index) => Number(items.readBigInt64LE(index * 8)));
  }
}
