import { CLOSE_BRACE, CLOSE_BRACKET, COMMA, OPEN_BRACE, OPEN_BRACKET } from '../../../codec/parse/ascii.ts';
import type { JsonScanner } from '../../../codec/parse/json-scanner.ts';

export interface Member {
  /** In an array, the index. */
  key: string;
  start: number;
  /** Negative if the value is broken or cut short, and then it is the last. */
  end: number;
}

/** The text of the valid string `bytes[start .. end]`, quotes included. */
export function stringAt(bytes: Buffer, start: number, end: number): string {
  return JSON.parse(bytes.toString('utf8', start, end));
}

/**
 * The members of the object or array that goes on at `from`: at its opening mark, or after one of its
 * values. Returns the position after it, or a negative one as the scanner does.
 */
export function* membersOf(
  scanner: JsonScanner,
  from: number,
  keyed = scanner.peek(from) === OPEN_BRACE,
): Generator<Member, number> {
  const close = keyed ? CLOSE_BRACE : CLOSE_BRACKET;
  const opening = scanner.peek(from) === (keyed ? OPEN_BRACE : OPEN_BRACKET);
  let at = scanner.space(opening ? from + 1 : from);
  for (let index = 0; scanner.peek(at) !== close; index++) {
    if (index > 0 || !opening) {
      if (scanner.peek(at) !== COMMA) return ~at;
      at = scanner.space(at + 1);
    }
    const keyEnd = keyed ? scanner.string(at) : at;
    const start = keyed && keyEnd >= 0 ? scanner.colon(keyEnd) : keyEnd;
    if (start < 0) return start;
    const end = scanner.value(start);
    yield { key: keyed ? stringAt(scanner.bytes, at, keyEnd) : String(index), start, end };
    if (end < 0) return end;
    at = scanner.space(end);
  }
  return at + 1;
}

export function listMembers(scanner: JsonScanner, from: number, keyed?: boolean): { members: Member[]; end: number } {
  const members: Member[] = [];
  const walk = membersOf(scanner, from, keyed);
  for (let step = walk.next(); ; step = walk.next()) {
    if (step.done) return { members, end: step.value };
    members.push(step.value);
  }
}

/** Whether the value at `start` is an array that begins with an object. */
export function holdsRecords(scanner: JsonScanner, start: number): boolean {
  return scanner.peek(start) === OPEN_BRACKET && scanner.peek(scanner.space(start + 1)) === OPEN_BRACE;
}
