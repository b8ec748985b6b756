import { chFamily, pgFamily } from '../../mapping/families.ts';
import { type PgBaseType, TEXT, withoutDomains } from '../../mapping/pg-types.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import type { PgType } from '../../model/pg-type.ts';
import type { ByteSink } from '../byte-sink.ts';
import { type CellWriter, Loss } from '../cell.ts';
import { jsonPrinter } from '../print/json.ts';
import { textPrinter } from '../print/text.ts';
import { closeField, openField } from '../wire/fields.ts';
import { overStrings } from '../wire/values.ts';
import { binaryWriter, containerWriter } from './binary.ts';
import { watched } from './quiet-changes.ts';
import type { Rules, WriterFinder } from './rules.ts';
import { blankAsNull, plainText, printedText } from './strings.ts';

/** Values that travel as text, for the input function of their type to read. */

/** Types for which the empty string is a value. */
const TAKES_BLANKS = /^(citext|xml|tsvector|tsquery|hstore|ltree|varbit|char)$/;

function scalarText(source: ChType, target: PgBaseType, rules: Rules, inRecord: boolean): CellWriter {
  const from = chFamily(source);
  const to = pgFamily(target);

  const guarded = (write: CellWriter): CellWriter => watched(write, target, inRecord, rules.loss);
  if (from !== 'string') {
    const asJson = to === 'json' || (from === 'nested' && to === 'other');
    return guarded(printedText((asJson ? jsonPrinter : textPrinter)(source), rules));
  }
  if (to === 'bytea' && !rules.spelled) return printedText(textPrinter({ ...source, meaning: 'binary' }), rules);
  if (to === 'text' || to === 'bytea' || TAKES_BLANKS.test(target.name) || source.meaning === 'wkb')
    return guarded(plainText(source, rules));
  return overStrings(source, false, blankAsNull(guarded(plainText({ kind: 'String' }, rules))));
}

/** Spells the array or composite at `start`, whose members are all text, as its literal. */
function literalOf({ bytes, view }: ByteSink, start: number, target: PgType): string {
  const isArray = target.kind === 'array';
  const count = view.getInt32(start);
  let at = start + (isArray ? 12 + count * 8 : 4);
  const member = (): string => {
    const size = view.getInt32(isArray ? at : at + 4);
    at += (isArray ? 4 : 8) + Math.max(size, 0);
    if (size < 0) return isArray ? 'NULL' : '';
    return `"${bytes.toString('utf8', at - size, at).replace(/["\\]/g, '\\$&')}"`;
  };
  if (!isArray) return `(${Array.from({ length: count }, member)})`;
  const delimiter = target.element.sql === 'box' ? ';' : ',';
  const dimensions = Array.from({ length: count }, (_, depth) => ({
    length: view.getInt32(start + 12 + depth * 8),
    lower: view.getInt32(start + 16 + depth * 8),
  }));
  const level = (depth: number): string =>
    depth === count ? member() : `{${Array.from(dimensions[depth]!, () => level(depth + 1)).join(delimiter)}}`;
  return count === 0
    ? '{}'
    : `${dimensions.map(({ length, lower }) => `[${lower}:${lower + length - 1}]`).join('')}=${level(0)}`;
}

function spelledOut(write: CellWriter, target: PgType): CellWriter {
  return (vector, row, out) => {
    const field = out.offset;
    write(vector, row, out);
    if (out.view.getInt32(field) < 0) return;
    const literal = literalOf(out, field + 4, target);
    out.offset = field;
    const start = openField(out, 0);
    out.text(literal);
    closeField(out, start);
  };
}

/** A field that has a binary codec is put through it too, for its checks alone. */
function checkedFirst(check: CellWriter, write: CellWriter): CellWriter {
  return (vector, row, out) => {
    const start = out.offset;
    check(vector, row, out);
    out.offset = start;
    write(vector, row, out);
  };
}

function finder(inRecord: boolean): WriterFinder {
  return (wrapped, declaredTarget, rules) => {
    const source = bareType(wrapped);
    const target = withoutDomains(declaredTarget);
    if (target.kind === 'array' || target.kind === 'composite')
      return spelledOut(containerWriter(source, target, rules, finder(true))!, target);
    const check = binaryWriter(source, target, rules);
    if (target.kind === 'enum' || pgFamily(target) === 'text' || source.kind === 'Nothing') return check;
    if (!check) return scalarText(source, target, rules, inRecord);
    return checkedFirst(check, scalarText(source, target, { ...rules, loss: new Loss(true) }, inRecord));
  };
}

/** Writes an array as a `text[]`, and any other value as `text`. */
export function textFormWriter(source: ChType, declaredTarget: PgType, rules: Rules): CellWriter {
  const target = withoutDomains(declaredTarget);
  const find = finder(false);
  return (
    target.kind === 'array'
      ? containerWriter(bareType(source), target, rules, find, TEXT.oid)
      : find(source, target, rules)
  )!;
}
