import { isUtf8 } from 'node:buffer';
import { appendFileSync } from 'node:fs';
import type { Block, MalformedRow } from '../../codec/block.ts';
import { valueSpeller } from '../../codec/print/preview.ts';
import { bareType } from '../../model/ch-type.ts';
import { type ErrorReport, SluiceError } from '../../model/errors.ts';
import { storeFor } from '../../stores/open.ts';
import type { Draft } from '../../stores/store.ts';
import type { Load } from './load.ts';
import { describePlace } from './row-ledger.ts';

const DEFAULT_LIMIT = 10_000;
const LEADING = 'source_file,source_row,source_line,reject_column,reject_reason';
/** What a spreadsheet would run as a formula. A plain number is left alone. */
const FORMULA = /^(?![+-]?\d[\d.,]*(e[+-]?\d+)?$)\s*[=+\-@]/i;

/** A row's values, by the source's column names. */
export type Values = Map<string, string | null>;

/** Text as it stood in the source; bytes that are not text, in hexadecimal. */
export function originalValues({ columns, vectors }: Block, row: number): Values {
  const spell = (index: number): string | null => {
    const [{ type }, vector] = [columns[index]!, vectors[index]!];
    if (vector.isNull(row) || bareType(type).kind !== 'String') return valueSpeller(type)(vector, row);
    const bytes = vector.bytes.subarray(vector.starts[row], vector.ends[row]);
    return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : `\\x${bytes.toString('hex')}`;
  };
  return new Map(columns.map(({ name }, index) => [name, spell(index)]));
}

function cell(value: string | number | null | undefined): string {
  if (typeof value !== 'string') return String(value ?? '');
  return `"${FORMULA.test(value) ? "'" : ''}${value.replaceAll('"', '""')}"`;
}

/** The CSV file of the rows that failed. It appears only when it is published. */
export class Rejects {
  count = 0;
  readonly limit: number;
  private readonly draft: Draft;
  private readonly names: string[];

  private constructor(draft: Draft, names: string[], limit: number) {
    this.draft = draft;
    this.names = names;
    this.limit = limit;
  }

  /** An earlier rejects file is replaced, and no other file is. */
  static async open(location: string, { source, target, context }: Load): Promise<Rejects> {
    const store = await storeFor(location, {}, context);
    const earlier = location === '-' ? undefined : await store.stat(location);
    if (earlier?.size && (await earlier.read(0, Math.min(earlier.size, LEADING.length))).toString() !== LEADING) {
      throw new SluiceError(
        'target_exists',
        `${earlier.url} exists, and is not a rejects file.`,
        'Give --rejects another name.',
      );
    }
    const names = source.description.columns.map((column) => column.name);
    const rejects = new Rejects(
      await store.draft(location, { overwrite: true }),
      names,
      target.maxRejects ?? DEFAULT_LIMIT,
    );
    rejects.writeLine([LEADING, ...names.map(cell), 'exact_record']);
    return rejects;
  }

  /** Stops the job if `more` rejects would pass the limit. */
  assertRoom(more: number, { message, details }: ErrorReport): void {
    if (this.count + more <= this.limit) return;
    throw new SluiceError(
      'too_many_rejects',
      `More than ${this.limit} rows were rejected. The last: ${message}`,
      'Raise --max-rejects, or run with --check to see what is wrong in each column.',
      details,
    );
  }

  addMalformed({ error, text }: MalformedRow): void {
    this.add([error], new Map(), text);
  }

  /** Where an apostrophe had to be put before a value, the last cell has the row as it was, in JSON. */
  add(faults: ErrorReport[], values: Values, record?: string): void {
    this.assertRoom(1, faults[0]!);
    this.count++;
    const { file, row, line, column } = faults[0]!.details ?? {};
    const reason = faults.map(({ message }) =>
      message.replace(describePlace({ file, row, line }), '').replace(/^[:,] /, ''),
    );
    const originals = this.names.map((name) => values.get(name));
    const guarded = [...originals, record].some((value) => value && FORMULA.test(value));
    const exact = guarded ? JSON.stringify(record ?? Object.fromEntries(values)) : record;
    this.writeLine([file, row, line, column, reason.join(' '), ...originals, exact].map(cell));
  }

  publish(): Promise<void> {
    return this.draft.publish();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.draft.discard();
  }

  private writeLine(cells: string[]): void {
    appendFileSync(this.draft.path, `${cells.join(',')}\n`);
  }
}
