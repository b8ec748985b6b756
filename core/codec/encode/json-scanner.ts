const MAX_JSON_DEPTH = 1000;
/** Up to this many keys, comparing each pair is quicker than a set. */
const FEW_KEYS = 24;
const MALFORMED = -1;
/** Stands for the hash of a key with an escape in it, which may equal a key that is spelled otherwise. */
const ESCAPED = 0;

const [QUOTE, PLUS, COMMA, MINUS, POINT, ZERO, COLON] = [0x22, 0x2b, 0x2c, 0x2d, 0x2e, 0x30, 0x3a];
const [OPEN_LIST, BACKSLASH, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5c, 0x5d, 0x7b, 0x7d];
const WORDS: Record<number, string> = { 116: 'true', 102: 'false', 110: 'null' };
const ESCAPE = /^(?:["\\/bfnrt]|u[\da-fA-F]{4})/;

/** Checks a JSON document without building it. Each method takes where a part begins and gives where it ends. */
export class JsonScanner {
  /** A key that some object of the last document has twice. */
  duplicateKey: string | undefined;
  /** Whether the last document has a `\u` escape. */
  hasUnicodeEscape = false;
  /** Whether the last document has a byte beyond ASCII. */
  hasWideBytes = false;
  tooDeep = false;

  private bytes: Buffer = Buffer.alloc(0);
  private end = 0;
  private hash = 0;
  /** The hash, start and end of each key of the objects that are open. */
  private readonly keys: number[] = [];
  private keysUsed = 0;

  isValid(bytes: Buffer, start: number, end: number): boolean {
    this.bytes = bytes;
    this.end = end;
    this.keysUsed = 0;
    this.duplicateKey = undefined;
    this.hasUnicodeEscape = this.hasWideBytes = this.tooDeep = false;
    const after = this.value(this.space(start), 0);
    return after !== MALFORMED && this.space(after) === end;
  }

  private peek(at: number): number {
    return at < this.end ? this.bytes[at]! : 0;
  }

  private space(start: number): number {
    for (let at = start; ; at++) {
      const byte = this.peek(at);
      if (byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09) return at;
    }
  }

  private value(at: number, depth: number): number {
    const byte = this.peek(at);
    if (byte === QUOTE) return this.string(at);
    if (byte === OPEN_OBJECT || byte === OPEN_LIST) return this.members(at, byte === OPEN_OBJECT, depth + 1);
    if (byte <= ZERO + 9) return this.number(at);
    const word = WORDS[byte];
    if (!word) return MALFORMED;
    for (let index = 1; index < word.length; index++)
      if (this.peek(at + index) !== word.charCodeAt(index)) return MALFORMED;
    return at + word.length;
  }

  private digits(start: number): number {
    let at = start;
    while (this.peek(at) >= ZERO && this.peek(at) <= ZERO + 9) at++;
    return at === start ? MALFORMED : at;
  }

  private number(start: number): number {
    let at = this.peek(start) === MINUS ? start + 1 : start;
    at = this.peek(at) === ZERO ? at + 1 : this.digits(at);
    if (at !== MALFORMED && this.peek(at) === POINT) at = this.digits(at + 1);
    if (at === MALFORMED || (this.peek(at) | 0x20) !== 0x65) return at;
    const sign = this.peek(at + 1);
    return this.digits(sign === PLUS || sign === MINUS ? at + 2 : at + 1);
  }

  private string(start: number): number {
    const { bytes, end } = this;
    let hash = 1;
    let escaped = false;
    for (let at = start + 1; at < end; at++) {
      const byte = bytes[at]!;
      if (byte === QUOTE) {
        this.hash = escaped ? ESCAPED : (hash & 0x3fffffff) | 1;
        return at + 1;
      }
      hash = (Math.imul(hash, 31) + byte * 2) | 0;
      if (byte < 0x20) break;
      if (byte >= 0x80) this.hasWideBytes = true;
      if (byte !== BACKSLASH) continue;
      escaped = true;
      const next = this.peek(++at);
      if (next !== QUOTE && next !== BACKSLASH && !ESCAPE.test(bytes.toString('latin1', at, Math.min(at + 5, end))))
        break;
      if (next === 0x75) this.hasUnicodeEscape = true;
    }
    return MALFORMED;
  }

  /** A key, its colon and the space after it. */
  private key(start: number): number {
    const after = this.peek(start) === QUOTE ? this.string(start) : MALFORMED;
    if (after === MALFORMED) return MALFORMED;
    this.keys[this.keysUsed++] = this.hash;
    this.keys[this.keysUsed++] = start;
    this.keys[this.keysUsed++] = after;
    const colon = this.space(after);
    return this.peek(colon) === COLON ? this.space(colon + 1) : MALFORMED;
  }

  private members(start: number, keyed: boolean, depth: number): number {
    this.tooDeep = depth > MAX_JSON_DEPTH;
    if (this.tooDeep) return MALFORMED;
    const close = keyed ? CLOSE_OBJECT : CLOSE_LIST;
    const firstKey = this.keysUsed;
    let at = this.space(start + 1);
    if (this.peek(at) === close) return at + 1;
    for (;;) {
      if (keyed) at = this.key(at);
      if (at !== MALFORMED) at = this.value(at, depth);
      if (at === MALFORMED) return MALFORMED;
      at = this.space(at);
      if (this.peek(at) !== COMMA) break;
      at = this.space(at + 1);
    }
    if (this.mayRepeat(firstKey)) this.findDuplicate(firstKey);
    this.keysUsed = firstKey;
    return this.peek(at) === close ? at + 1 : MALFORMED;
  }

  private mayRepeat(first: number): boolean {
    const { keys, keysUsed } = this;
    const seen = keysUsed - first > FEW_KEYS * 3 ? new Set<number>() : undefined;
    for (let at = first; at < keysUsed; at += 3) {
      const hash = keys[at]!;
      if (hash === ESCAPED || seen?.has(hash)) return true;
      if (seen) seen.add(hash);
      else for (let other = first; other < at; other += 3) if (keys[other] === hash) return true;
    }
    return false;
  }

  private findDuplicate(first: number): void {
    const seen = new Set<string>();
    for (let at = first; at < this.keysUsed; at += 3) {
      const key: string = JSON.parse(this.bytes.toString('utf8', this.keys[at + 1], this.keys[at + 2]));
      if (seen.has(key)) this.duplicateKey = key;
      seen.add(key);
    }
  }
}
