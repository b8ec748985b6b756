import { hasAt } from '../../../codec/parse/ascii.ts';

/** Tells which cells stand for NULL. */
export class NullSpellings {
  private readonly spellings: Buffer[];
  /** Bit `n` is set if a spelling has `n` bytes, modulo 32. */
  private readonly sizes: number;
  private readonly quotesAll: boolean;

  /** Quotes make a cell a value, unless the file `quotesAll`. */
  constructor(spellings: string[], quotesAll: boolean) {
    this.spellings = spellings.map((spelling) => Buffer.from(spelling));
    this.sizes = this.spellings.reduce((sizes, spelling) => sizes | (1 << spelling.length), 0);
    this.quotesAll = quotesAll;
  }

  has(bytes: Buffer, start: number, end: number, quoted: boolean): boolean {
    return (this.sizes & (1 << (end - start))) !== 0 && this.spells(bytes, start, end, quoted);
  }

  private spells(bytes: Buffer, start: number, end: number, quoted: boolean): boolean {
    if (quoted && (start === end || !this.quotesAll)) return false;
    return this.spellings.some((spelling) => spelling.length === end - start && hasAt(bytes, start, spelling));
  }
}
