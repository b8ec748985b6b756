import { ByteSink } from '../../codec/byte-sink.ts';
import { Dictionary, FULL } from '../../codec/dictionary.ts';
import type { Vector } from '../../codec/vector.ts';
import { ShortStrings } from './short-strings.ts';

/** Past either, the rest of the chunk is plain. */
const MOST = { entries: 1 << 12, bytes: 1 << 17 };

/** Values that would fit have come again some thirty times by that many entries, unless they form a cycle, which zstd finds. */
const TRIAL = { entries: 1 << 9, repeats: 8 };

/** Spares a column of keys or measurements the work of filling a dictionary. */
function failsTrial(entries: number, values: number): boolean {
  return entries === TRIAL.entries && values < entries + TRIAL.repeats;
}

/** The distinct values of one column in one row group. */
export interface ChunkDictionary {
  readonly size: number;
  /** In the order of their entries, as a plain page gathers them. */
  readonly values: ByteSink;
  /** What the rows so far would take without a dictionary. */
  readonly plainBytes: number;
  /** Appends the entry of each value, in 16 bits. False if it stopped at one that has no room. */
  appendEntries(vector: Vector, start: number, end: number, out: ByteSink): boolean;
  appendValues(entries: Uint16Array, out: ByteSink): void;
}

class StringDictionary implements ChunkDictionary {
  private readonly known = new Dictionary(MOST);
  readonly values = this.known.values;
  plainBytes = 0;
  private appended = 0;
  private short: ShortStrings | undefined = new ShortStrings();

  get size(): number {
    return this.known.offsets.length;
  }

  appendEntries(vector: Vector, start: number, end: number, out: ByteSink): boolean {
    const { nulls, view, starts, ends } = vector;
    out.reserve((end - start) * 2);
    for (let row = start; row < end; row++) {
      if (this.short) row = this.appendShort(this.short, vector, row, end, out);
      if (row === end || (nulls !== null && nulls[row] !== 0)) continue;
      const size = ends[row]! - starts[row]!;
      const entry = this.known.entryOf(view, starts[row]!, ends[row]!);
      if (entry === FULL || failsTrial(entry, this.appended++)) return false;
      if (this.short?.learn(view, starts[row]!, size, entry) === false) this.short = undefined;
      out.view.setUint16(out.offset, entry, true);
      out.offset += 2;
      this.plainBytes += 4 + size;
    }
    return true;
  }

  private appendShort(short: ShortStrings, vector: Vector, start: number, end: number, out: ByteSink): number {
    const { offset } = out;
    const row = short.appendKnown(vector, start, end, out);
    const count = (out.offset - offset) >> 1;
    this.appended += count;
    this.plainBytes += 4 * count + short.bytes;
    return row;
  }

  appendValues(entries: Uint16Array, out: ByteSink): void {
    const { offsets, values } = this.known;
    for (let at = 0; at < entries.length; at++)
      out.copy(values.view, offsets[entries[at]!]!, offsets[entries[at]! + 1] ?? values.offset);
  }
}

const FIRST_SLOTS = 1 << 7;
const MIXER = 0x9e3779b1 | 0;

function lowWord(view: DataView, at: number, width: number): number {
  return width === 2 ? view.getInt16(at, true) : view.getInt32(at, true);
}

function highWord(view: DataView, at: number, width: number): number {
  return width === 8 ? view.getInt32(at + 4, true) : 0;
}

/** Its highest bits are the best mixed. */
function hashOf(low: number, high: number): number {
  const mixed = Math.imul(high, MIXER);
  return Math.imul(low ^ mixed ^ (mixed >>> 15), MIXER);
}

/** For values of 2, 4 or 8 bytes. It compares bits, so the two zeros stay apart and each NaN is itself. */
class NumberDictionary implements ChunkDictionary {
  readonly values = new ByteSink(FIRST_SLOTS);
  size = 0;
  private appended = 0;
  private readonly width: number;
  /** The low and the high word of each entry. */
  private words = new Int32Array(FIRST_SLOTS / 2);
  /** An open hash table, at most a quarter full, of where an entry ends in `words`. */
  private slots = new Uint16Array(FIRST_SLOTS);

  constructor(width: number) {
    this.width = width;
  }

  get plainBytes(): number {
    return this.appended * this.width;
  }

  appendEntries(vector: Vector, start: number, end: number, out: ByteSink): boolean {
    out.reserve((end - start) * 2);
    let row = this.appendKnown(vector, start, end, out);
    while (row < end && this.size < MOST.entries && !failsTrial(this.size, this.appended)) {
      this.add(vector.view, row * this.width);
      row = this.appendKnown(vector, row, end, out);
    }
    return row === end;
  }

  appendValues(entries: Uint16Array, out: ByteSink): void {
    const { width, values } = this;
    for (let at = 0; at < entries.length; at++) out.copy(values.view, entries[at]! * width, (entries[at]! + 1) * width);
  }

  /** Stops at a row whose value is new. One loop serves both rows and probes, as V8 makes the most of a loop with none inside. */
  private appendKnown({ nulls, view }: Vector, start: number, end: number, out: ByteSink): number {
    const { width, slots, words } = this;
    const entries = out.view;
    const mask = slots.length - 1;
    const shift = Math.clz32(mask);
    let to = out.offset;
    let row = start;
    for (let probe = 0; row < end; ) {
      if (nulls === null || nulls[row] === 0) {
        const low = lowWord(view, row * width, width);
        const high = highWord(view, row * width, width);
        const found = slots[((hashOf(low, high) >>> shift) + probe++) & mask]!;
        if (found === 0) break;
        if (words[found - 2] !== low || words[found - 1] !== high) continue;
        entries.setUint16(to, (found >> 1) - 1, true);
        to += 2;
      }
      probe = 0;
      row++;
    }
    this.appended += (to - out.offset) >> 1;
    out.offset = to;
    return row;
  }

  private add(view: DataView, at: number): void {
    const { width, size } = this;
    if (size * 2 === this.words.length) this.grow();
    this.values.copy(view, at, at + width);
    this.words[size * 2] = lowWord(view, at, width);
    this.words[size * 2 + 1] = highWord(view, at, width);
    this.place(this.size++);
  }

  private place(entry: number): void {
    const { slots, words } = this;
    const mask = slots.length - 1;
    let slot = hashOf(words[entry * 2]!, words[entry * 2 + 1]!) >>> Math.clz32(mask);
    while (slots[slot] !== 0) slot = (slot + 1) & mask;
    slots[slot] = entry * 2 + 2;
  }

  private grow(): void {
    const { words } = this;
    this.slots = new Uint16Array(Math.min(this.slots.length * 8, MOST.entries * 4));
    this.words = new Int32Array(this.slots.length / 2);
    this.words.set(words);
    for (let entry = 0; entry < this.size; entry++) this.place(entry);
  }
}

/** For values of that width in a Vector, which is zero for strings. Undefined where a dictionary is not worth trying. */
export function dictionaryFor(width: number): ChunkDictionary | undefined {
  if (width === 0) return new StringDictionary();
  return width >= 2 && width <= 8 ? new NumberDictionary(width) : undefined;
}
