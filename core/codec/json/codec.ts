import { chFamily } from '../../model/ch-family.ts';
import type { ChType } from '../../model/ch-type.ts';
import type { PgBaseType } from '../../model/pg-type.ts';
import type { ByteSink } from '../byte-sink.ts';
import type { DecodeContext, Decoder } from '../cell-decoder.ts';
import { type CellWriter, closeField, type EncodeContext, openField } from '../cell-writer.ts';
import { textPrinter } from '../print.ts';
import type { Printer } from '../printer.ts';
import { doesNotFit, ValueFault } from '../rules.ts';
import { blankAsNull } from '../text/encode.ts';
import {
  acceptBadBytes,
  acceptRepair,
  firstInvalid,
  isValidText,
  substituteInvalid,
  withValidText,
} from '../text/encoding.ts';
import { overStrings } from '../text/strings.ts';
import { Trait } from '../traits.ts';
import type { CodecsOf, DecodingCodec } from '../type-codec.ts';
import { Vector } from '../vector.ts';
import { isJsonString, VALUE_MARK } from './cell.ts';
import { jsonPrinter } from './print.ts';
import { acceptRepeatedKey, checkEmbedded, type JSON_TYPES } from './rules.ts';
import { KeyScanner, MAX_JSON_DEPTH } from './scanner.ts';

const JSONB_VERSION = 1;
const BOTH_KINDS = Trait.jsonString | Trait.jsonValue;
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/gs;

const scanner = new KeyScanner();

/** Gives each string of the document to `repair`, and rewrites those that it changes. True if there were any. */
function repairStrings(out: ByteSink, start: number, repair: (text: string) => string): boolean {
  const document = out.bytes.toString('utf8', start, out.offset);
  const repaired = document.replace(JSON_STRING, (spelled) => {
    if (!spelled.includes('\\u')) return spelled;
    const text: string = JSON.parse(spelled);
    const result = repair(text);
    return result === text ? spelled : JSON.stringify(result);
  });
  if (repaired === document) return false;
  out.offset = start;
  out.text(repaired);
  return true;
}

/** jsonb turns escapes into characters, so it refuses `\u0000`, half a surrogate pair and what the encoding lacks. */
function checkEscapes(out: ByteSink, start: number, context: EncodeContext, counted?: string): boolean {
  let substitute = counted;
  const isBad = (character: string): boolean =>
    character === '\0' || !character.isWellFormed() || (character > '\x7f' && context.serverHas?.(character) === false);
  return repairStrings(out, start, (text) => {
    const characters = [...text];
    const bad = characters.findIndex(isBad);
    if (bad < 0) return text;
    substitute ??= acceptRepair(
      `holds the escape ${JSON.stringify(characters[bad])}, which jsonb cannot store`,
      'json',
      context,
    );
    if (context.encodingCheck === 'truncate') return characters.slice(0, bad).join('');
    return characters.map((character) => (isBad(character) ? substitute : character)).join('');
  });
}

export function assertValid(bytes: Buffer, start: number, end: number): void {
  if (scanner.check(bytes, start, end)) return;
  if (scanner.tooDeep) throw new ValueFault('limit_exceeded', `nests more than ${MAX_JSON_DEPTH} levels deep`, 'text');
  doesNotFit('is not valid JSON', 'text');
}

/** Bad bytes are first marked as `\u0000`, so that `truncate` cuts the string they are in and not the document. */
function repairBytes(out: ByteSink, start: number, context: EncodeContext): void {
  const bad = firstInvalid(out.bytes, start, out.offset, context.serverHas);
  const substitute = acceptBadBytes(out, bad, context);
  substituteInvalid(out, bad, '\\u0000', context.serverHas);
  assertValid(out.bytes, start, out.offset);
  checkEscapes(out, start, context, substitute);
}

function checkDocument(out: ByteSink, start: number, isJsonb: boolean, context: EncodeContext): void {
  if (!isValidText(out.bytes, start, out.offset, context.serverHas)) repairBytes(out, start, context);
  assertValid(out.bytes, start, out.offset);
  if (!isJsonb) return;
  const mayBeRefused = scanner.beyondJsonb || (scanner.escaped && context.serverHas);
  if (mayBeRefused && checkEscapes(out, start, context)) assertValid(out.bytes, start, out.offset);
  const key = scanner.duplicateKey;
  if (key !== undefined) acceptRepeatedKey(key, context.loss);
}

function documentWriter(print: Printer, isJsonb: boolean, context: EncodeContext): CellWriter {
  return (vector, row, out) => {
    const start = openField(out, 0);
    if (isJsonb) out.byte(JSONB_VERSION);
    const text = out.offset;
    print(vector, row, out);
    checkDocument(out, text, isJsonb, context);
    closeField(out, start);
  };
}

/** A String is taken as a document. Any other value becomes one. */
function jsonWriter(source: ChType, target: PgBaseType, context: EncodeContext): CellWriter {
  const isJsonb = target.name === 'jsonb';
  if (chFamily(source) !== 'string') return documentWriter(jsonPrinter(source), isJsonb, context);
  const document = documentWriter(textPrinter({ kind: 'String' }), isJsonb, context);
  const { typing } = context;
  if (!typing?.json) return overStrings(source, false, context.spelled ? blankAsNull(document, context) : document);
  const string = documentWriter(jsonPrinter({ kind: 'String' }), isJsonb, context);
  const isMixed = ((typing.traits ?? 0) & BOTH_KINDS) === BOTH_KINDS;
  return (vector, row, out) => {
    if (isJsonString(vector, row, typing)) return string(vector, row, out);
    if (isMixed && vector.bytes[vector.starts[row]! - 1] !== VALUE_MARK)
      context.loss.accept('may have been a JSON string before the query made its column text', 'text');
    document(vector, row, out);
  };
}

/** A `jsonb` is a version byte and then its text. */
function withoutVersion(cells: Vector): Vector {
  const starts = new Uint32Array(cells.length);
  for (let row = 0; row < cells.length; row++) starts[row] = Math.min(cells.starts[row]! + 1, cells.ends[row]!);
  return new Vector(cells.length, { ...cells, starts });
}

/** Passes documents on as they are, once `check` has seen each. */
function checkingEach(check: (bytes: Buffer, start: number, end: number) => void): Decoder {
  return (documents) => {
    const { length, bytes, starts, ends } = documents;
    for (let row = 0; row < length; row++) if (!documents.isNull(row)) check(bytes, starts[row]!, ends[row]!);
    return documents;
  };
}

/** Reads a column of text whose values are to be written as JSON. */
export function textAsDocuments({ traits, loss }: DecodeContext): Decoder {
  return checkingEach((bytes, start, end) => {
    assertValid(bytes, start, end);
    if (traits.embedsJson) checkEmbedded(bytes, start, end, true, loss);
  });
}

function jsonCodec(isJsonb: boolean): DecodingCodec {
  return {
    encodesString: () => true,
    encode: jsonWriter,
    decode(target, context) {
      const embed = checkingEach((bytes, start, end) => checkEmbedded(bytes, start, end, !isJsonb, context.loss));
      const isEmbedded = target.meaning === 'json' && context.traits.embedsJson;
      const decode = withValidText(isEmbedded ? embed : (documents) => documents, context);
      return isJsonb ? (cells) => decode(withoutVersion(cells)) : decode;
    },
  };
}

export const JSON_CODECS: CodecsOf<typeof JSON_TYPES> = { json: jsonCodec(false), jsonb: jsonCodec(true) };
