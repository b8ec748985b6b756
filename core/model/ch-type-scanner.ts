import { SluiceError } from './errors.ts';

const ESCAPES: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', '0': '\0', a: '\x07', v: '\v' };
const SPACE = /\s*/y;
const WORD = /[\p{L}_][\p{L}\p{N}_$.]*/uy;
const INTEGER = /[+-]?\d+/y;

/** Reads the words, numbers and quoted text of a ClickHouse type, and says where it went wrong. */
export class TypeScanner {
  readonly text: string;
  position = 0;

  constructor(text: string) {
    this.text = text;
  }

  /** The next character that is not a space, or the empty string at the end. */
  peek(): string {
    this.match(SPACE);
    return this.text.charAt(this.position);
  }

  accept(character: string): boolean {
    if (this.peek() !== character) return false;
    this.position++;
    return true;
  }

  expect(character: string): void {
    if (!this.accept(character)) this.fail(`expected "${character}"`);
  }

  word(): string | undefined {
    this.peek();
    return this.match(WORD);
  }

  /** Takes the next word if it is `keyword`, in any letter case. */
  keyword(keyword: string): boolean {
    const start = this.position;
    if (this.word()?.toUpperCase() === keyword) return true;
    this.position = start;
    return false;
  }

  name(): string | undefined {
    const mark = this.peek();
    return mark === '`' || mark === '"' ? this.quoted(mark) : this.word();
  }

  integer(what: string, min: number, max: number): number {
    this.peek();
    const start = this.position;
    const value = Number(this.match(INTEGER));
    if (!(value >= min && value <= max)) this.fail(`expected ${what} from ${min} to ${max}`, start);
    return value;
  }

  quoted(mark: string): string {
    this.expect(mark);
    const start = this.position - 1;
    let value = '';
    while (this.position < this.text.length) {
      const character = this.text.charAt(this.position++);
      if (character === '\\') {
        const escaped = this.text.charAt(this.position++);
        value += ESCAPES[escaped] ?? escaped;
      } else if (character !== mark) value += character;
      else if (this.text[this.position] === mark) value += this.text.charAt(this.position++);
      else return value;
    }
    return this.fail('this quote never closes', start);
  }

  /** Passes over everything up to the next comma or closing bracket that is not nested. */
  skipArgument(): string {
    const start = this.position;
    for (let depth = 0, next = this.peek(); next !== ''; next = this.peek()) {
      if (depth === 0 && ',)'.includes(next)) break;
      if ('([{'.includes(next)) depth++;
      if (')]}'.includes(next)) depth--;
      if ('\'"`'.includes(next)) this.quoted(next);
      else this.position++;
    }
    return this.text.slice(start, this.position).trim();
  }

  fail(problem: string, at = this.position): never {
    const near = at < this.text.length ? `near "${this.text.slice(at, at + 24)}"` : 'at the end';
    throw new SluiceError(
      'invalid_structure',
      `At position ${at + 1}, ${near}: ${problem}.`,
      "A structure lists names with ClickHouse types, as in --structure 'id Int64, name Nullable(String)'.",
      { position: at + 1 },
    );
  }

  private match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.position;
    const found = pattern.exec(this.text)?.[0];
    this.position += found?.length ?? 0;
    return found;
  }
}
