import type { Block } from '../../codec/block.ts';
import { layoutOf } from '../../codec/layout.ts';
import { Vector } from '../../codec/vector.ts';
import type { EngineContext } from '../../engine/engine.ts';
import type { Source } from '../../formats/source.ts';
import { traitsOf } from '../../mapping/export/format-traits.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import { printChType } from '../../model/ch-type-printer.ts';
import type { SourceDescription } from '../../model/inspection.ts';
import type { JobSpec } from '../../model/job.ts';
import type { JobResult } from '../../model/result.ts';
import { Conversion } from './conversion.ts';
import { openDestination } from './destination.ts';
import { type FileColumn, planFile } from './file-plan.ts';
import type { FileRequest } from './measuring.ts';
import { outputOf, warmEngine } from './output.ts';
import { exportReader, type Reader, readRequestOf } from './table-export.ts';
import { type OnFault, stop } from './value-error.ts';

function nullVector(type: ChType, length: number): Vector {
  const layout = layoutOf(type);
  const nulls = new Uint8Array(length).fill(1);
  if (layout.kind === 'fixed') return new Vector(length, { nulls, bytes: Buffer.alloc(length * layout.width) });
  if (layout.kind === 'tuple')
    return new Vector(length, { nulls, children: layout.fields.map((field) => nullVector(field, length)) });
  const children = layout.kind === 'array' ? [nullVector(layout.item, 0)] : [];
  return new Vector(length, { nulls, children, starts: new Uint32Array(length), ends: new Uint32Array(length) });
}

/** A source whose blocks all have the columns of the file, however its own files differ. */
class ConformedSource implements Reader {
  readonly description: SourceDescription;
  changed: Record<string, number> = {};
  private readonly source: Source;
  private readonly plan: FileColumn[];
  private readonly request: FileRequest;

  constructor(source: Source, plan: FileColumn[], request: FileRequest) {
    this.source = source;
    this.plan = plan;
    this.request = request;
    this.description = { ...source.description, columns: plan.map(({ to: { name, type } }) => ({ name, type })) };
  }

  blocks(): AsyncGenerator<Block> {
    return this.read(stop);
  }

  async check(onFault: OnFault): Promise<number> {
    let rows = 0;
    for await (const block of this.read(onFault)) rows += block.rows;
    return rows;
  }

  private async *read(onFault: OnFault): AsyncGenerator<Block> {
    const { format, mapping = {} } = this.request;
    const conversions = new Map<string, Conversion>();
    const spelling = (type: ChType): string => printChType(bareType(type));
    for await (const block of this.source.blocks({ columns: this.plan.map(({ from }) => from.source.name) })) {
      for (const { error } of block.malformed ?? []) onFault(error);
      const places = new Map(block.columns.map(({ name }, index) => [name, index]));
      const vectors: Vector[] = [];
      for (const { from, to, asItIs } of this.plan) {
        const { name } = from.source;
        const place = places.get(name);
        if (place === undefined) vectors.push(nullVector(to.type, block.rows));
        else if (asItIs && spelling(block.columns[place]!.type) === spelling(to.type))
          vectors.push(block.vectors[place]!);
        else {
          const conversion = conversions.get(name) ?? (await Conversion.open(from, to, traitsOf(format), mapping));
          conversions.set(name, conversion);
          vectors.push(conversion.convert(block, onFault));
        }
      }
      yield { columns: this.description.columns, vectors, rows: block.rows, origin: block.origin };
    }
    this.changed = Object.fromEntries(
      [...conversions].flatMap(([name, { changes }]) => (changes > 0 ? [[name, changes]] : [])),
    );
  }
}

/** Any source, out to files. A file's schema is fixed by its first row, so a sampled source is surveyed first. */
export async function writeFiles(source: Source, spec: JobSpec, context: EngineContext): Promise<JobResult> {
  const output = outputOf(spec, context);
  if (!spec.check) warmEngine(output, context);
  await using destination = spec.check ? undefined : await openDestination(output, context);
  context.progress({ stage: 'surveying' });
  const whole = (await source.survey?.()) ?? source;
  const request = readRequestOf(spec, output);
  return await exportReader(new ConformedSource(whole, await planFile(whole, request), request), destination, context);
}
