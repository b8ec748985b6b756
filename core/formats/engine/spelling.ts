/** How floats and nested values read back from the files that the engine writes and Sluice reads as text. */

import { ByteSink } from '../../codec/byte-sink.ts';
import { floatReader } from '../../codec/number/print.ts';
import { listPrinter, orNull, recordPrinter, textPrinter } from '../../codec/print.ts';
import type { Printer } from '../../codec/printer.ts';
import type { Vector } from '../../codec/vector.ts';
import { chFamily } from '../../model/ch-family.ts';
import { fieldsOf, itemOf } from '../../model/ch-nesting.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import { quoteChString } from '../../model/ch-type-text.ts';
import type { Format } from '../../model/formats.ts';

interface Syntax {
  /** Otherwise a struct is `(1,2)`, and NULL is in capitals. */
  isJson: boolean;
  quote(text: string): string;
  /** `shortest` is the double that the float's shortest digits give. */
  float(shortest: number, exact: number): string;
}

const WORDS: Record<string, string> = { NaN: 'nan', Infinity: 'inf', '-Infinity': '-inf' };

function engineFloat(value: number): string {
  return Object.is(value, -0) ? '-0' : (WORDS[value] ?? String(value).replace('+', ''));
}

function engineLiteral(text: string): string {
  return quoteChString(text).replace(/[\b\f\n\r\t]/g, (char) => JSON.stringify(char).slice(1, -1));
}

function engineJsonString(text: string): string {
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16)}`;
  return JSON.stringify(text)
    .replace(/\\(u....|.)/g, (sequence) => sequence.slice(0, 2) + sequence.slice(2).toUpperCase())
    .replaceAll('/', '\\/')
    .replace(/[\u2028\u2029]/g, escaped);
}

const SYNTAXES: Record<NonNullable<Format['nesting']> | 'unescaped', Syntax> = {
  unescaped: { isJson: false, quote: (text) => `'${text}'`, float: engineFloat },
  literals: { isJson: false, quote: engineLiteral, float: engineFloat },
  json: { isJson: true, quote: engineJsonString, float: engineFloat },
  bson: { isJson: true, quote: JSON.stringify, float: (_, exact) => (Object.is(exact, -0) ? '-0.0' : String(exact)) },
};

/** Prints what `spell` makes of the value's usual text. */
function spelledBy(type: ChType, spell: (text: string, vector: Vector, row: number) => string): Printer {
  const [print, usual] = [textPrinter(type), new ByteSink()];
  return (vector, row, out) => {
    usual.offset = 0;
    print(vector, row, usual);
    out.text(spell(usual.bytes.toString('utf8', 0, usual.offset), vector, row));
  };
}

function floatPrinter(type: ChType, { float, quote }: Syntax, quotesWords = false): Printer {
  const read = floatReader(bareType(type));
  return spelledBy(type, (text, { view }, row) => {
    const exact = read(view, row);
    const spelled = float(Number(text), exact);
    return quotesWords && !Number.isFinite(exact) ? quote(spelled) : spelled;
  });
}

function labelled(label: Printer, value: Printer): Printer {
  return (vector, row, out) => {
    label(vector, row, out);
    out.text(':');
    value(vector, row, out);
  };
}

function nestedPrinter(type: ChType, syntax: Syntax): Printer {
  const { isJson, quote } = syntax;
  if (type.kind === 'Map') {
    const key = isJson ? spelledBy(type.key, (text) => quote(text)) : partPrinter(type.key, syntax);
    const value = partPrinter(type.value, syntax);
    const ofChild =
      (print: Printer, at: number): Printer =>
      ({ children }, row, out) =>
        print(children[at]!, row, out);
    return listPrinter('{', '}', labelled(ofChild(key, 0), ofChild(value, 1)));
  }
  const item = itemOf(type);
  if (item) return listPrinter('[', ']', partPrinter(item, syntax));
  const fields = fieldsOf(type)!;
  const values = fields.map((field) => partPrinter(field.type, syntax));
  if (!isJson) return recordPrinter('(', ')', values);
  if (!fields[0]?.name) return recordPrinter('[', ']', values);
  const members = fields.map(({ name }, at) => labelled((_vector, _row, out) => out.text(quote(name)), values[at]!));
  return recordPrinter('{', '}', members);
}

function partPrinter(type: ChType, syntax: Syntax): Printer {
  const printers: Record<string, () => Printer> = {
    nested: () => nestedPrinter(bareType(type), syntax),
    number: () => textPrinter(type),
    float: () => floatPrinter(type, syntax, syntax.isJson),
  };
  const print = printers[chFamily(type)]?.() ?? spelledBy(type, (text) => syntax.quote(text));
  return orNull(syntax.isJson ? 'null' : 'NULL', print);
}

/** Prints a value that is not NULL as the text that a file of the format gives for it. */
export function cellPrinter(type: ChType, { nesting }: Format): Printer {
  const [syntax, family] = [SYNTAXES[nesting ?? 'unescaped'], chFamily(type)];
  if (family === 'nested') return nestedPrinter(bareType(type), syntax);
  return family === 'float' ? floatPrinter(type, syntax) : textPrinter(type);
}
