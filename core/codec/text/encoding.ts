import { isUtf8 } from 'node:buffer';
import type { Fix } from '../../model/errors.ts';
import { ByteSink } from '../byte-sink.ts';
import type { DecodeContext, Decoder } from '../cell-decoder.ts';
import type { CharacterTest, EncodeContext } from '../cell-writer.ts';
import { ValueFault } from '../rules.ts';
import { Vector } from '../vector.ts';

/** Text is sent as UTF-8, and the server converts it. This file finds what either step would refuse. */

type EncodingRules = Pick<EncodeContext, 'encodingCheck' | 'loss' | 'serverHas' | 'spelled'>;

const ISO_8859_PARTS = [1, 2, 3, 4, 9, 10, 13, 14, 15, 16];
/** From here on the runtime's check is quicker than a loop. */
const LONG_TEXT = 160;
const OTHER_ENCODING: Fix = { kind: 'option', option: 'encoding', answers: ['windows-1252'] };

/** Undefined when nothing needs checking here: every character fits, or the server alone can tell. */
export async function characterTestOf(serverEncoding: string): Promise<CharacterTest | undefined> {
  if (serverEncoding === 'UTF8' || serverEncoding === 'SQL_ASCII') return undefined;
  const { default: iconv } = await import('iconv-lite');
  const name = serverEncoding
    .replace(/^LATIN(\d+)$/, (_, number) => `ISO-8859-${ISO_8859_PARTS[number - 1]}`)
    .replace(/^WIN/, 'CP')
    .replace('EUC_CN', 'GB2312');
  if (!iconv.encodingExists(name)) return undefined;
  const isIso = name.startsWith('ISO');
  const has = (character: string): boolean => {
    const bytes = iconv.encode(character, name);
    // The library follows the web, where ISO 8859-1 and -9 have Windows' letters in place of the control codes.
    if (isIso && (character < '\xa0' || bytes[0]! < 0xa0)) return character < '\xa0';
    return iconv.decode(bytes, name) === character;
  };
  const known = new Map<string, boolean>([['\ufffd', false]]);
  return (character) => {
    if (!known.has(character)) known.set(character, has(character));
    return known.get(character)!;
  };
}

/** The size of the character at `at`, or 0 for a NUL or for bytes that are not UTF-8. */
function characterSize(bytes: Buffer, at: number, end: number): number {
  const lead = bytes[at]!;
  if (lead < 0x80) return lead === 0 ? 0 : 1;
  const size = lead < 0xc2 || lead > 0xf4 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (size === 0 || at + size > end) return 0;
  for (let next = at + 1; next < at + size; next++) if ((bytes[next]! & 0xc0) !== 0x80) return 0;
  const second = bytes[at + 1]!;
  const overlong = (lead === 0xe0 && second < 0xa0) || (lead === 0xf0 && second < 0x90);
  const noCharacter = (lead === 0xed && second > 0x9f) || (lead === 0xf4 && second > 0x8f);
  return overlong || noCharacter ? 0 : size;
}

/** Where the first character begins that the database cannot hold, or `end`. */
export function firstInvalid(bytes: Buffer, start: number, end: number, serverHas?: CharacterTest): number {
  for (let at = start, size = 0; at < end; at += size) {
    size = characterSize(bytes, at, end);
    if (size === 0 || (size > 1 && serverHas && !serverHas(bytes.toString('utf8', at, at + size)))) return at;
  }
  return end;
}

export function isValidText(bytes: Buffer, start: number, end: number, serverHas?: CharacterTest): boolean {
  if (serverHas || end - start < LONG_TEXT) return firstInvalid(bytes, start, end, serverHas) === end;
  const text = bytes.subarray(start, end);
  return isUtf8(text) && !text.includes(0);
}

/** Counts a value that `encoding_check` is about to change, or stops the job. Gives what replaces each bad part. */
export function acceptRepair(
  problem: string,
  betterType: string,
  { encodingCheck, serverHas, loss }: EncodingRules,
  likelyFix?: Fix,
): string {
  if (encodingCheck === 'fail') throw new ValueFault('invalid_encoding', problem, betterType, likelyFix);
  loss.count++;
  return encodingCheck === 'replace' && !serverHas ? '\ufffd' : '';
}

/** Does that for the bad bytes at `at`. In a text file, the likely cause is that it has another encoding. */
export function acceptBadBytes({ bytes, offset: end }: ByteSink, at: number, context: EncodingRules): string {
  const size = characterSize(bytes, at, end);
  if (bytes[at] === 0)
    return acceptRepair('holds a NUL character, which PostgreSQL cannot store in text', 'bytea', context);
  if (size > 0)
    return acceptRepair(
      `holds "${bytes.toString('utf8', at, at + size)}", which the database's encoding lacks`,
      'bytea',
      context,
    );
  const problem = `is not valid UTF-8, for the byte 0x${bytes.toString('hex', at, at + 1)}`;
  return acceptRepair(problem, 'bytea', context, context.spelled ? OTHER_ENCODING : undefined);
}

/** Rewrites what `out` holds from `start` on, with `substitute` in place of each part that is not valid. */
export function substituteInvalid(out: ByteSink, start: number, substitute: string, serverHas?: CharacterTest): void {
  const text = Buffer.from(out.bytes.subarray(start, out.offset));
  out.offset = start;
  for (let at = 0; at < text.length; ) {
    const bad = firstInvalid(text, at, text.length, serverHas);
    out.append(text.subarray(at, bad));
    if (bad < text.length) out.text(substitute);
    at = bad + (characterSize(text, bad, text.length) || 1);
  }
}

/** Applies `encoding_check` to what `out` holds from `start` on. */
export function checkText(out: ByteSink, start: number, context: EncodingRules): void {
  if (isValidText(out.bytes, start, out.offset, context.serverHas)) return;
  const bad = firstInvalid(out.bytes, start, out.offset, context.serverHas);
  const substitute = acceptBadBytes(out, bad, context);
  if (context.encodingCheck === 'truncate') out.offset = bad;
  else substituteInvalid(out, bad, substitute, context.serverHas);
}

type CellTest = (cells: Vector, start: number, end: number) => boolean;

/** Applies `encoding_check` to the cells that are not valid. `isUsed` is asked only about those. */
export function validText(
  cells: Vector,
  context: EncodingRules,
  isValid: CellTest,
  isUsed = (_row: number) => true,
): Vector {
  const { length, bytes } = cells;
  const needsRepair = (row: number): boolean =>
    !cells.isNull(row) && !isValid(cells, cells.starts[row]!, cells.ends[row]!) && isUsed(row);
  let row = 0;
  while (row < length && !needsRepair(row)) row++;
  if (row === length) return cells;
  const out = new ByteSink(length * 16);
  const [starts, ends] = [new Uint32Array(length), new Uint32Array(length)];
  try {
    for (row = 0; row < length; row++) {
      starts[row] = out.offset;
      if (!cells.isNull(row)) out.append(bytes.subarray(cells.starts[row], cells.ends[row]));
      if (needsRepair(row)) checkText(out, starts[row]!, context);
      ends[row] = out.offset;
    }
  } catch (error) {
    if (error instanceof ValueFault) error.row = row;
    throw error;
  }
  return new Vector(length, { nulls: cells.nulls, starts, ends, bytes: out.bytes });
}

const suitsDatabase: CellTest = ({ bytes }, start, end) => isValidText(bytes, start, end);

/** A file can hold a NUL. Most text is ASCII, which is passed over by words. */
export const isUtf8Cell: CellTest = ({ bytes, view }, start, end) => {
  let at = start;
  while (at + 4 <= end && (view.getInt32(at, true) & 0x80808080) === 0) at += 4;
  return isValidText(bytes, at, end) || isUtf8(bytes.subarray(at, end));
};

/** Applies `encoding_check` to the cells first, where the server does not see to it that they are UTF-8. */
export function withValidText(decode: Decoder, { encodingCheck, loss }: DecodeContext): Decoder {
  if (!encodingCheck) return decode;
  return (cells) => decode(validText(cells, { encodingCheck, loss, spelled: false }, suitsDatabase));
}
