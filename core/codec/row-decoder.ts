import type { Wire } from '../mapping/export/route.ts';
import type { Column } from '../model/column.ts';
import type { Block } from './block.ts';
import { cellArrays, cellAt, type DecodeContext, type Decoder, findCells } from './cell-decoder.ts';
import { spellCell, wireDecoder } from './decoder.ts';
import { Loss, ValueFault } from './rules.ts';
import { Vector, widthOf } from './vector.ts';

/** Rows of binary COPY that lie in one buffer. `starts` says where each one's first field is. */
export interface RowBatch {
  bytes: Buffer;
  starts: Uint32Array;
}

export interface WireColumn extends Column {
  wire: Wire;
  allowLoss: boolean;
  allowRounding: boolean;
}

/** Hears of a value that cannot be converted, by its column and its row in the batch. */
type FaultListener = (fault: ValueFault, column: number, row: number, value: string) => void;

interface ColumnCodec {
  wire: Wire;
  decode: Decoder;
  context: DecodeContext;
  /** Its vectors have a fixed width, so they keep no offsets of its cells. */
  isFixed: boolean;
}

function attempt({ decode, context }: ColumnCodec, cells: Vector): Vector | ValueFault {
  const [rounded, lost] = [context.rounding.count, context.loss.count];
  try {
    return decode(cells);
  } catch (error) {
    if (!(error instanceof ValueFault)) throw error;
    context.rounding.count = rounded;
    context.loss.count = lost;
    return error;
  }
}

/** Turns binary COPY into blocks. It works a column at a time, so each type's loop stays tight, and copies no text. */
export class RowDecoder {
  readonly columns: Column[];
  private readonly codecs: ColumnCodec[];

  constructor(columns: WireColumn[], shared: Omit<DecodeContext, 'loss' | 'rounding'>) {
    this.columns = columns.map(({ name, type, reason, verbatim }) => ({
      name,
      type,
      reason,
      ...(verbatim && { verbatim }),
    }));
    this.codecs = columns.map(({ type, wire, allowLoss, allowRounding }) => {
      const context = { ...shared, loss: new Loss(allowLoss), rounding: new Loss(allowRounding) };
      return { wire, decode: wireDecoder(wire, context), context, isFixed: widthOf(type) > 0 };
    });
  }

  /** Undefined if there were faults and the listener, which hears of each, did not throw. */
  decode({ bytes, starts }: RowBatch, onFault: FaultListener): Block | undefined {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const rows = starts.length;
    const found = cellArrays(rows);
    const vectors: Vector[] = [];
    for (const [column, codec] of this.codecs.entries()) {
      const hasNulls = findCells(view, column === 0 ? starts : found.ends, found);
      const offsets = codec.isFixed ? found : { starts: found.starts.slice(), ends: found.ends.slice() };
      const nulls = hasNulls ? found.nulls.slice() : null;
      const cells = new Vector(rows, { bytes, starts: offsets.starts, ends: offsets.ends, nulls });
      const vector = attempt(codec, cells);
      if (!(vector instanceof ValueFault)) vectors.push(vector);
      else {
        for (let row = 0; row < cells.length; row++) {
          const cell = cellAt(cells, row);
          const fault = attempt(codec, cell);
          if (fault instanceof ValueFault) onFault(fault, column, row, spellCell(codec.wire, cell));
        }
      }
    }
    return vectors.length === this.codecs.length ? { columns: this.columns, vectors, rows } : undefined;
  }

  /** For each column, how many values an accepted loss has changed. */
  changes(): number[] {
    return this.codecs.map(({ context }) => context.rounding.count + context.loss.count);
  }
}
