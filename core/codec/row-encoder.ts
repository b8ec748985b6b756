import { extraColumns } from '../mapping/column-choices.ts';
import { cached, cachedAmong } from '../model/cached.ts';
import { isNullable } from '../model/ch-type.ts';
import type { Column } from '../model/column.ts';
import { type ErrorReport, SluiceError } from '../model/errors.ts';
import type { MappingSpec } from '../model/job-spec.ts';
import { MAPPING_OPTIONS } from '../model/options.ts';
import { type InputSettings, USUAL_SETTINGS } from '../model/pg-type.ts';
import type { ImportPlan } from '../model/plan.ts';
import { type JobResult, sumReadings } from '../model/result.ts';
import type { Block } from './block.ts';
import type { ByteSink } from './byte-sink.ts';
import { DECLINED, QUICK_ROOM, writeInteger, writeNull } from './cell-writer.ts';
import {
  type ColumnEncoder,
  columnEncoder,
  type FieldWriter,
  reportFault,
  type SharedContext,
} from './column-encoder.ts';
import { addCounts, type ColumnCounts, takeCounts } from './readings.ts';
import { ValueFault } from './rules.ts';
import { characterTestOf } from './text/encoding.ts';
import { Zone } from './time/zone.ts';
import { Vector } from './vector.ts';
import { wholeRowsOf } from './verbatim.ts';

type RowWriter = (vectors: Vector[], row: number, out: ByteSink) => void;

/** V8 inlines only so much into one function. */
const GROUP_FIELDS = 4;
/** Code for more fields than this takes long to compile, and outgrows the processor's cache. */
const MOST_COMPILED = 128;

let serial = 0;

function fieldSource({ index, value, refuseNull }: FieldWriter, id: number, room: number): string {
  const onNull = refuseNull ? `fields[${id}].refuseNull();` : 'view.setInt32(at, -1); at += 4;';
  return `
    vector = vectors[${index}];
    if (vector.nulls !== null && vector.nulls[row] !== 0) { ${onNull} }
    ${value.quick ? `else if ((end = quick${id}(vector, row, view, at)) !== ${DECLINED}) at = end;` : ''}
    else {
      out.offset = at;
      value${id}(vector, row, out);
      out.reserve(${room});
      view = out.view;
      at = out.offset;
    }`;
}

/**
 * A call site that only ever meets one codec lets V8 inline it, so each field gets its own. The
 * source holds nothing but numbers; the serial keeps V8 from sharing one compiled copy.
 */
function compile(fields: FieldWriter[]): RowWriter {
  const room = fields.length * QUICK_ROOM;
  const source = `
    ${fields.map((_, id) => `const value${id} = fields[${id}].value, quick${id} = value${id}.quick;`).join('\n')}
    return function writeFields${serial++}(vectors, row, out) {
      out.reserve(${room});
      let view = out.view, at = out.offset, vector, end;
      ${fields.map((field, id) => fieldSource(field, id, room)).join('\n')}
      out.offset = at;
    };`;
  return new Function('fields', source)(fields);
}

/** Does in a loop what `compile` spells out. */
function loopOver(fields: FieldWriter[]): RowWriter {
  const indexes = Int32Array.from(fields, ({ index }) => index);
  const quicks = fields.map(({ value }) => value.quick);
  return (vectors, row, out) => {
    for (let id = 0; id < indexes.length; id++) {
      const vector = vectors[indexes[id]!]!;
      out.reserve(QUICK_ROOM);
      if (vector.isNull(row)) {
        fields[id]!.refuseNull?.();
        writeNull(out);
        continue;
      }
      const end = quicks[id]?.(vector, row, out.view, out.offset) ?? DECLINED;
      if (end === DECLINED) fields[id]!.value(vector, row, out);
      else out.offset = end;
    }
  };
}

/** Functions that, called in order, write a row's fields. */
export function compileFields(fields: FieldWriter[]): RowWriter[] {
  if (fields.length > MOST_COMPILED) return [loopOver(fields)];
  return Array.from({ length: Math.ceil(fields.length / GROUP_FIELDS) }, (_, group) =>
    compile(fields.slice(group * GROUP_FIELDS, (group + 1) * GROUP_FIELDS)),
  );
}

interface EncoderOptions {
  mapping?: MappingSpec;
  /** The database's `server_encoding`. */
  encoding: string;
  settings?: InputSettings;
  /** Ends each row with a bigint field that numbers it. */
  rowNumbers?: boolean;
  /** The rows are too few to repay code of their own, which starts cold. */
  fewRows?: boolean;
}

/** All that it takes to open another encoder that writes the same. */
export interface EncoderSetup {
  plan: Pick<ImportPlan, 'columns'>;
  options: EncoderOptions;
}

/** Hears of a row that was left out, with a report for each cell at fault. `row` is its place in the block. */
export type FaultListener = (faults: ErrorReport[], row: number) => void;

/** The code that writes rows whose fields have certain types. */
interface Program {
  fields: FieldWriter[];
  groups: RowWriter[];
}

/** `places` says where one schema keeps each field among its vectors, or has -1 if it lacks the field. */
type BoundProgram = Program & {
  places: number[];
  /** The schema is just the fields, in order and verbatim, and no value can be at fault. */
  takesWholeRows: boolean;
};

const KEPT_PROGRAMS = 32;
/** The first rows of a block say how much room all will take, which spares growing a buffer step by step. */
const FORECAST = { rows: 64, margin: 1.06, mostBytes: 8 << 20 };

/** The block's vectors in the order of the fields. */
function vectorsOf({ vectors, rows }: Block, places: number[]): Vector[] {
  const missing = places.includes(-1) ? new Vector(rows, { nulls: new Uint8Array(rows).fill(1) }) : undefined;
  return places.map((place) => vectors[place] ?? missing!);
}

const throwFirst: FaultListener = ([first]) => {
  throw SluiceError.from(first!);
};

/** Turns blocks into rows of binary COPY: a 16-bit count of fields, then the fields. */
export class RowEncoder {
  /** The plan's included columns, in the order of the fields. */
  readonly columns: ColumnEncoder[];
  readonly setup: EncoderSetup;
  private readonly planned: Set<string>;
  private readonly options: EncoderOptions;
  private readonly bound = new WeakMap<Column[], BoundProgram>();
  /** By the types of the fields, so that files share a program whichever columns they have, in whatever order. */
  private readonly programs = new Map<string, Program>();

  static async open(plan: Pick<ImportPlan, 'columns'>, options: EncoderOptions): Promise<RowEncoder> {
    const { timezone, encodingCheck = MAPPING_OPTIONS['encoding-check'].default } = options.mapping ?? {};
    return new RowEncoder(plan, options, {
      zone: new Zone(timezone),
      encodingCheck,
      server: options.settings ?? USUAL_SETTINGS,
      serverHas: await characterTestOf(options.encoding),
    });
  }

  private constructor({ columns }: Pick<ImportPlan, 'columns'>, options: EncoderOptions, context: SharedContext) {
    this.setup = { plan: { columns }, options };
    this.options = options;
    this.planned = new Set(columns.map((column) => column.source.name));
    this.columns = columns.flatMap((column) =>
      column.include && column.type ? [columnEncoder(column, column.type, context)] : [],
    );
  }

  /** The block's rows, if they came as `encode` would write them. */
  alreadyEncoded(block: Block): Buffer | undefined {
    return this.programFor(block).takesWholeRows ? wholeRowsOf(block) : undefined;
  }

  /** Appends the block's rows, and says how many. Its first row is numbered `firstNumber`. */
  encode(block: Block, out: ByteSink, onFault = throwFirst, firstNumber = 0): number {
    const program = this.programFor(block);
    const { fields, groups } = program;
    const vectors = vectorsOf(block, program.places);
    const { rows } = block;
    const { rowNumbers = false } = this.options;
    const count = fields.length + Number(rowNumbers);
    const first = out.offset;
    let faulty = 0;
    for (let row = 0; row < rows; row++) {
      const start = out.offset;
      if (row === FORECAST.rows)
        out.reserve(Math.min(FORECAST.mostBytes, Math.ceil(((start - first) / row) * (rows - row) * FORECAST.margin)));
      out.reserve(2);
      out.view.setInt16(start, count);
      out.offset = start + 2;
      try {
        for (let group = 0; group < groups.length; group++) groups[group]!(vectors, row, out);
        if (rowNumbers) writeInteger(out, 8, firstNumber + row);
      } catch (error) {
        if (!(error instanceof ValueFault)) throw error;
        const faults = this.faultsOf(block, row, program, out);
        out.offset = start;
        faulty++;
        onFault(faults, row);
      }
    }
    return rows - faulty;
  }

  /** Per column of the target, how many values were changed with the user's consent. */
  changed(): Record<string, number> {
    return Object.fromEntries(
      this.columns.filter(({ loss }) => loss.count > 0).map(({ name, loss }) => [name, loss.count]),
    );
  }

  /** The readings other than the plain one by which cells were turned into the target's types. */
  readings(): JobResult['readings'] {
    return sumReadings(...this.columns.map(({ name, readings }) => readings.list(name)));
  }

  /** Hands over what was counted, for `addCounts`, and starts again. */
  takeCounts(): ColumnCounts[] {
    return takeCounts(this.columns);
  }

  addCounts(all: ColumnCounts[]): boolean {
    return addCounts(this.columns, all);
  }

  /** Goes through a faulty row again, cell by cell, and takes back the changes counted for it. */
  private faultsOf(block: Block, row: number, { fields, places }: BoundProgram, out: ByteSink): ErrorReport[] {
    const faults: ErrorReport[] = [];
    for (const [at, field] of fields.entries()) {
      const { loss, readings, planned } = this.columns[at]!;
      const vector = block.vectors[places[at]!];
      const before = loss.count;
      const wasTried = faults.length === 0;
      readings.weight = wasTried ? -1 : 0;
      try {
        if (!vector || vector.isNull(row)) field.refuseNull?.();
        else field.value(vector, row, out);
      } catch (error) {
        if (!(error instanceof ValueFault)) throw error;
        faults.push(reportFault(error, planned, block, places[at]!, row));
      }
      loss.count = before - (wasTried ? loss.count - before : 0);
      readings.weight = 1;
    }
    return faults;
  }

  private programFor({ columns, origin }: Block): BoundProgram {
    return cached(this.bound, columns, () => {
      const unplanned = columns.map((column) => column.name).filter((name) => !this.planned.has(name));
      if (unplanned.length > 0 && !this.options.mapping?.ignoreExtra)
        throw SluiceError.from(extraColumns(unplanned, origin?.file));
      const byName = new Map(columns.map((column, index) => [column.name, index]));
      const places = this.columns.map(({ planned }) => byName.get(planned.source.name) ?? -1);
      const given = this.columns.map(({ planned }, at) => columns[places[at]!] ?? planned.source);
      const types = JSON.stringify(
        given.map(({ type, text, verbatim, pgOrigin }) => [type, text, verbatim, pgOrigin?.shownScales]),
      );
      const program = cachedAmong(KEPT_PROGRAMS, this.programs, types, () => this.compile(given, origin?.file));
      const isPassed = ({ verbatim, type }: Column, at: number): boolean =>
        Boolean(verbatim) && places[at] === at && !(isNullable(type) && program.fields[at]!.refuseNull);
      const takesWholeRows = !this.options.rowNumbers && columns.length === places.length && columns.every(isPassed);
      return { places, takesWholeRows, ...program };
    });
  }

  private compile(columns: Column[], file?: string): Program {
    const fields = this.columns.map((encoder, index) => encoder.fieldWriter(columns[index]!, index, file));
    return { fields, groups: this.options.fewRows ? [loopOver(fields)] : compileFields(fields) };
  }
}
