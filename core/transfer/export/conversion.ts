import type { Block } from '../../codec/block.ts';
import { ByteSink } from '../../codec/byte-sink.ts';
import { digitsOf } from '../../codec/decode/numeric.ts';
import { type RowBatch, RowDecoder } from '../../codec/decode/rows.ts';
import { RowEncoder } from '../../codec/encode/rows.ts';
import type { Vector } from '../../codec/vector.ts';
import { Zone } from '../../codec/wire/zone.ts';
import type { FormatTraits } from '../../mapping/export/format-traits.ts';
import type { Measure } from '../../mapping/export/measure.ts';
import type { RoutedColumn } from '../../mapping/export/plan.ts';
import { printChType } from '../../model/ch-type-printer.ts';
import { SluiceError } from '../../model/errors.ts';
import type { MappingSpec } from '../../model/mapping-spec.ts';
import type { ImportColumn } from '../../model/plan.ts';
import { type OnFault, valueReport } from './value-error.ts';

/** A row of one column is a 16-bit count and one field. */
function batchOf(out: ByteSink): RowBatch {
  const starts: number[] = [];
  for (let at = 2; at < out.offset; at += 6 + Math.max(out.view.getInt32(at), 0)) starts.push(at);
  return { bytes: out.bytes.subarray(0, out.offset), starts: new Uint32Array(starts) };
}

function encoderOf(column: ImportColumn, { timezone, encodingCheck }: MappingSpec): Promise<RowEncoder> {
  return RowEncoder.open(
    { columns: [column] },
    { mapping: { timezone, encodingCheck, ignoreExtra: true }, encoding: 'UTF8' },
  );
}

/** Takes blocks and keeps in `into` the digits that a column of numerics needs. */
export async function numericGauge(
  column: ImportColumn,
  mapping: MappingSpec,
  into: Measure,
): Promise<(block: Block) => void> {
  const encoder = await encoderOf(column, mapping);
  const out = new ByteSink();
  let [whole, scale] = [0, 0];
  return (block) => {
    out.offset = 0;
    encoder.encode(block, out, () => {});
    for (const start of batchOf(out).starts) {
      if (out.view.getInt32(start) < 0) continue;
      const digits = digitsOf(out.view, start + 4);
      whole = Math.max(whole, digits.whole);
      scale = Math.max(scale, digits.scale);
    }
    Object.assign(into, { largest: Number.isFinite(whole) ? '9'.repeat(whole) || '0' : 'NaN', scale: String(scale) });
  };
}

/**
 * Gives a column of a file another type. The values go in as they would go to a table, and come out as
 * they would come from one, so a conversion between files is exact or stops in just the same way.
 */
export class Conversion {
  private readonly encoder: RowEncoder;
  private readonly decoder: RowDecoder;
  private readonly name: string;

  private constructor(encoder: RowEncoder, decoder: RowDecoder, name: string) {
    this.encoder = encoder;
    this.decoder = decoder;
    this.name = name;
  }

  static async open(
    from: ImportColumn,
    to: RoutedColumn,
    traits: FormatTraits,
    mapping: MappingSpec,
  ): Promise<Conversion> {
    const { name, type } = from.source;
    const encoder = await encoderOf({ ...from, allowLoss: to.allowRounding }, mapping);
    if (!to.route || to.route.select || encoder.columns[0]?.cast) {
      throw new SluiceError(
        'unsupported_type',
        `Column "${name}": ${printChType(type)} cannot be converted to ${printChType(to.type)} on the way to a file.`,
        `Write it as text with --map '${name}:String', or cast it in a query.`,
        { column: name, fixes: [{ kind: 'type', column: name, type: 'String' }] },
      );
    }
    return new Conversion(
      encoder,
      new RowDecoder([{ ...to, wire: to.route.wire }], traits, new Zone(mapping.timezone)),
      name,
    );
  }

  get changes(): number {
    return this.encoder.columns[0]!.loss.count + this.decoder.changes()[0]!;
  }

  /** After a fault that `onFault` lets pass, the result is of no use. */
  convert(block: Block, onFault: OnFault): Vector {
    const { file = 'the source', firstRow = 1, rowNumbers } = block.origin ?? {};
    const out = new ByteSink();
    this.encoder.encode(block, out, ([report]) => onFault(report!));
    const converted = this.decoder.decode(batchOf(out), (fault, _column, index, value) => {
      const row = rowNumbers?.[index] ?? firstRow + index;
      onFault(valueReport(fault, { source: file, row, column: this.name, value }));
    });
    return converted?.vectors[0] as Vector;
  }
}
