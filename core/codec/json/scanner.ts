import {
  BACKSLASH,
  bytesBelow,
  bytesEqual,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  FALSE,
  firstFound,
  HEX_VALUES,
  hasAt,
  isDigit,
  isExponentMark,
  isSpace,
  LF,
  MINUS,
  nonDigits,
  OPEN_BRACE,
  OPEN_BRACKET,
  PLUS,
  POINT,
  QUOTE,
  SPACE,
  TRUE,
  WORD_BYTES,
  wordOf,
  ZERO,
} from '../ascii.ts';

export const MAX_JSON_DEPTH = 1000;

const LETTER_U = 0x75;
const NULL = Buffer.from('null');
const STRING_STOPS = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(byte < SPACE || byte === QUOTE || byte === BACKSLASH),
);
const SIMPLE_ESCAPES = new Set(Buffer.from('"\\/bfnrt'));

/** The code unit that four hexadecimal digits spell, or a negative number. */
export function codeUnitAt(bytes: Buffer, at: number): number {
  let unit = 0;
  for (let index = at; index < at + 4; index++) unit = (unit << 4) | HEX_VALUES[bytes[index]!]!;
  return unit;
}

export const NOT_PLAIN = -1;

/** With this bit flipped a quote is a space, and so one test finds it and the control characters. */
const FLIP = QUOTE ^ SPACE;
const [FLIPS, ABOVE_SPACES, BACKSLASHES] = [FLIP, SPACE + 1, BACKSLASH].map(wordOf) as [number, number, number];

/** The end of a string without escapes, or `NOT_PLAIN`. */
export function plainStringEnd(view: DataView, open: number, end: number): number {
  for (let at = (open + 1) | 0; at + WORD_BYTES <= end; at = (at + WORD_BYTES) | 0) {
    const word = view.getInt32(at, true);
    const found = bytesBelow(word ^ FLIPS, ABOVE_SPACES) | bytesEqual(word, BACKSLASHES);
    if (found === 0) continue;
    const stop = (at + firstFound(found)) | 0;
    return view.getUint8(stop) === QUOTE ? (stop + 1) | 0 : NOT_PLAIN;
  }
  return NOT_PLAIN;
}

/** Gives `start` for digits that come too near the end. */
function digitsEnd(view: DataView, start: number, end: number): number {
  for (let at = start; at + WORD_BYTES <= end; at = (at + WORD_BYTES) | 0) {
    const found = nonDigits(view.getInt32(at, true));
    if (found !== 0) return (at + firstFound(found)) | 0;
  }
  return start;
}

/** The end of digits that have a fraction or none, or `NOT_PLAIN`. */
export function plainNumberEnd(view: DataView, start: number, end: number): number {
  const whole = digitsEnd(view, start, end);
  if (whole === start || (whole > start + 1 && view.getUint8(start) === ZERO)) return NOT_PLAIN;
  const last = view.getUint8(whole) === POINT ? digitsEnd(view, whole + 1, end) : whole;
  return last === whole + 1 || isExponentMark(view.getUint8(last)) ? NOT_PLAIN : last;
}

/** What comes next in an array or an object. With `MAY_CLOSE`, its closing mark may come instead. */
const VALUE = 0;
const KEY = 2;
const SEPARATOR = 4;
const MAY_CLOSE = 1;
/** The closing marks of the collections around the current one. */
const outerCloses = new Uint8Array(MAX_JSON_DEPTH);

/**
 * Checks JSON without building it. Each method takes the position at which something begins and gives
 * the position after it, or `~position` of the byte at fault. Input that is cut short fails at `end`.
 */
export class JsonScanner {
  bytes: Buffer = Buffer.alloc(0);
  view = new DataView(this.bytes.buffer);
  end = 0;
  /** Line feeds passed. */
  lines = 0;
  /** Set by any string with an escape, for the caller to clear. */
  escaped = false;
  /** Set by `\u0000` and by half a surrogate pair, for the caller to clear. */
  beyondJsonb = false;
  /** Set when a value fails for its depth, for the caller to clear. */
  tooDeep = false;

  over(bytes: Buffer, end: number): this {
    if (bytes !== this.bytes) this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.bytes = bytes;
    this.end = end;
    return this;
  }

  /** The byte at a position, or -1 at the end. */
  peek(at: number): number {
    return at < this.end ? this.bytes[at]! : -1;
  }

  /** Small enough to be inlined, for the usual case that there is none. */
  space(start: number): number {
    return this.bytes[start]! > SPACE ? start : this.spaces(start);
  }

  private spaces(start: number): number {
    const { bytes, end } = this;
    let at = start;
    for (; at < end && isSpace(bytes[at]!); at++) if (bytes[at] === LF) this.lines++;
    return at;
  }

  value(at: number): number {
    const first = this.peek(at);
    if (first === QUOTE) return this.string(at);
    if (first === MINUS || isDigit(first)) return this.number(at);
    return first === OPEN_BRACE || first === OPEN_BRACKET ? this.collection(at) : this.word(at, first);
  }

  string(start: number): number {
    const { bytes, end } = this;
    if (this.peek(start) !== QUOTE) return ~start;
    const plainEnd = plainStringEnd(this.view, start, end);
    if (plainEnd !== NOT_PLAIN) return plainEnd;
    for (let at = start + 1; ; ) {
      while (at < end && STRING_STOPS[bytes[at]!] === 0) at++;
      const byte = this.peek(at);
      if (byte !== BACKSLASH) return byte === QUOTE ? at + 1 : ~at;
      at = this.escape(at);
      if (at < 0) return at;
    }
  }

  /** From the end of a key to the start of its value. */
  colon(start: number): number {
    const at = this.space(start);
    return this.peek(at) === COLON ? this.space(at + 1) : ~at;
  }

  private word(at: number, first: number): number {
    const word = first === TRUE[0] ? TRUE : first === FALSE[0] ? FALSE : NULL;
    if (first === word[0] && at + word.length > this.end) return ~this.end;
    return first === word[0] && hasAt(this.bytes, at, word) ? at + word.length : ~at;
  }

  private escape(at: number): number {
    const { bytes, end } = this;
    this.escaped = true;
    if (at + 1 === end) return ~end;
    if (bytes[at + 1] !== LETTER_U) return SIMPLE_ESCAPES.has(bytes[at + 1]!) ? at + 2 : ~at;
    if (at + 6 > end) return ~end;
    const unit = codeUnitAt(bytes, at + 2);
    if (unit < 0) return ~at;
    const followed = at + 12 <= end && bytes[at + 6] === BACKSLASH && bytes[at + 7] === LETTER_U;
    if (unit >> 10 === 0xd800 >> 10 && followed && codeUnitAt(bytes, at + 8) >> 10 === 0xdc00 >> 10) return at + 12;
    if (unit === 0 || unit >> 11 === 0xd800 >> 11) this.beyondJsonb = true;
    return at + 6;
  }

  private digits(start: number): number {
    const { bytes, end } = this;
    let at = start;
    while (at < end && isDigit(bytes[at]!)) at++;
    return at > start ? at : ~at;
  }

  private number(start: number): number {
    const plainEnd = plainNumberEnd(this.view, start, this.end);
    if (plainEnd !== NOT_PLAIN) return plainEnd;
    const first = this.peek(start) === MINUS ? start + 1 : start;
    let at = this.peek(first) === ZERO ? first + 1 : this.digits(first);
    if (at > 0 && this.peek(at) === POINT) at = this.digits(at + 1);
    if (at < 0 || !isExponentMark(this.peek(at))) return at;
    const sign = this.peek(at + 1);
    return this.digits(sign === PLUS || sign === MINUS ? at + 2 : at + 1);
  }

  /** One loop for all its levels, as a call for each value would take several times as long. */
  private collection(start: number): number {
    const { view } = this;
    const end = this.end | 0;
    let depth = 0;
    let close = -1;
    let next = VALUE;
    let at = start | 0;
    while (at >= 0 && at < end) {
      const byte = view.getUint8(at);
      if (byte === QUOTE && next < SEPARATOR) {
        const open = at;
        at = plainStringEnd(view, open, end);
        if (at === NOT_PLAIN) at = this.string(open) | 0;
        if (next >= KEY && at >= 0) {
          this.onKey(open, at);
          at = at < end && view.getUint8(at) === COLON ? (at + 1) | 0 : this.colon(at) | 0;
        }
        next = next >= KEY ? VALUE : SEPARATOR | MAY_CLOSE;
      } else if (byte === COMMA && next >= SEPARATOR) {
        next = close === CLOSE_BRACE ? KEY : VALUE;
        at = (at + 1) | 0;
      } else if (byte === close && next & MAY_CLOSE) {
        if (close === CLOSE_BRACE) this.onObjectEnd();
        at = (at + 1) | 0;
        if (--depth === 0) return at;
        close = outerCloses[depth]!;
        next = SEPARATOR | MAY_CLOSE;
      } else if (byte <= SPACE && isSpace(byte)) {
        if (byte === LF) this.lines++;
        at = (at + 1) | 0;
      } else if (next >= KEY) {
        break;
      } else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
        this.tooDeep ||= depth === MAX_JSON_DEPTH;
        if (depth === MAX_JSON_DEPTH) break;
        if (byte === OPEN_BRACE) this.onObjectStart();
        outerCloses[depth++] = close;
        close = byte === OPEN_BRACE ? CLOSE_BRACE : CLOSE_BRACKET;
        next = (byte === OPEN_BRACE ? KEY : VALUE) | MAY_CLOSE;
        at = (at + 1) | 0;
      } else {
        const plainEnd = plainNumberEnd(view, at, end);
        at = plainEnd === NOT_PLAIN ? this.value(at) | 0 : plainEnd;
        next = SEPARATOR | MAY_CLOSE;
      }
    }
    return at < 0 ? at : ~at;
  }

  protected onObjectStart(): void {}
  protected onKey(_start: number, _end: number): void {}
  protected onObjectEnd(): void {}

  /** Whether there is one value from `start` to the end, and nothing but space around it. */
  isDocument(start: number): boolean {
    const after = this.value(this.space(start));
    return after >= 0 && this.space(after) === this.end;
  }
}

const scanner = new JsonScanner();

export function isJsonDocument(bytes: Buffer, start: number, end: number): boolean {
  return scanner.over(bytes, end).isDocument(start);
}

/** Up to this many keys, comparing each pair is quicker than a set. */
const FEW_KEYS = 24;
/** Stands for the hash of a key with an escape in it, which may equal a key that is spelled otherwise. */
const ESCAPED = 0;

/** A scanner that also looks for an object with one key twice, of which `jsonb` would keep a single value. */
export class KeyScanner extends JsonScanner {
  duplicateKey: string | undefined;
  /** The hash, start and end of each key of the objects that are open. */
  private readonly keys: number[] = [];
  private used = 0;
  /** For each of those objects, where in `keys` its own begin. */
  private readonly firsts: number[] = [];

  check(bytes: Buffer, start: number, end: number): boolean {
    this.duplicateKey = undefined;
    this.used = 0;
    while (this.firsts.length > 0) this.firsts.pop();
    this.escaped = this.beyondJsonb = this.tooDeep = false;
    return this.over(bytes, end).isDocument(start);
  }

  protected override onObjectStart(): void {
    this.firsts.push(this.used);
  }

  protected override onObjectEnd(): void {
    const first = this.firsts.pop()!;
    if (this.mayRepeat(first)) this.findDuplicate(first);
    this.used = first;
  }

  protected override onKey(stringStart: number, keyEnd: number): void {
    const { bytes, keys } = this;
    let hash = 1;
    for (let at = stringStart + 1; at < keyEnd && hash !== ESCAPED; at++) {
      hash = bytes[at] === BACKSLASH ? ESCAPED : ((Math.imul(hash, 31) + bytes[at]! * 2) & 0x3fffffff) | 1;
    }
    keys[this.used++] = hash;
    keys[this.used++] = stringStart;
    keys[this.used++] = keyEnd;
  }

  private mayRepeat(first: number): boolean {
    const { keys, used } = this;
    const seen = used - first > FEW_KEYS * 3 ? new Set<number>() : undefined;
    for (let at = first; at < used; at += 3) {
      const hash = keys[at]!;
      if (hash === ESCAPED || seen?.has(hash)) return true;
      if (seen) seen.add(hash);
      else for (let other = first; other < at; other += 3) if (keys[other] === hash) return true;
    }
    return false;
  }

  private findDuplicate(first: number): void {
    const seen = new Set<string>();
    for (let at = first; at < this.used; at += 3) {
      const key: string = JSON.parse(this.bytes.toString('utf8', this.keys[at + 1], this.keys[at + 2]));
      if (seen.has(key)) this.duplicateKey = key;
      seen.add(key);
    }
  }
}
