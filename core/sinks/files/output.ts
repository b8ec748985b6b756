import type { Block } from '../../codec/block.ts';
import { isUtf8Name } from '../../formats/delimited/dialect.ts';
import type { WriteRequest } from '../../formats/writer.ts';
import { structureFields } from '../../mapping/column-choices.ts';
import type { TargetLayout } from '../../mapping/conversion.ts';
import { type Advice, advice, option } from '../../model/advice.ts';
import { holds } from '../../model/ch-nesting.ts';
import type { CursorPlace } from '../../model/cursor-place.ts';
import { SluiceError } from '../../model/errors.ts';
import {
  COMPRESSIONS,
  type Compression,
  type Format,
  findFormat,
  resolveCompression,
  resolveFormat,
} from '../../model/formats.ts';
import { formatOfTarget, writesFolder } from '../../model/job-options.ts';
import type { FileTarget, MappingSpec } from '../../model/job-spec.ts';
import type { TransferContext } from '../../postgres/transfer-context.ts';

/** How a job's files are written. */
export interface Output extends Pick<WriteRequest, 'iceberg'> {
  target: FileTarget;
  format: Format;
  compression: Compression | 'auto';
  /** What the name of a file in a folder ends with. */
  extension: string;
  /** Whether the location is a folder for several files. */
  several: boolean;
  verify: boolean;
  layout: TargetLayout;
  /** The zone in which times are printed, by a format that prints them with an offset. */
  timezone: string | undefined;
  /** For a table that is written ahead of its turn: nothing is published before this, or if it fails. */
  turn?: Promise<void>;
}

/**
 * People expect a header in a `.csv`. A format that is named, and a statement, mean ClickHouse's, which has none;
 * but for a folder, naming the format is the only way to ask for a `.csv`.
 */
function formatOf(target: FileTarget, inFolder: boolean, inStatement: boolean): Format {
  const named = target.format !== undefined && target.format.toLowerCase() !== 'auto';
  const format = formatOfTarget(target, inFolder) ?? resolveFormat(target.format, target.location);
  const wantsHeader = format.delimited && (!named || inFolder) && !inStatement;
  return (wantsHeader && findFormat(`${format.name}WithNames`, '')) || format;
}

/** A structure may ask for UTC. And a session's zone only says what a value without one means, unless the statement names it. */
function printsInUtc({ structure }: FileTarget, { session, typedOptions }: TransferContext): boolean {
  const asked = structureFields(structure)?.some(({ type }) =>
    holds(type, (part) => 'zone' in part && part.zone === 'UTC'),
  );
  return asked || (session !== undefined && !typedOptions?.includes('timezone'));
}

/** `ofTables` is for a job that writes each of several tables into the folder that its target names. */
export function outputOf(
  { target, mapping, verify = false }: { target: FileTarget; mapping?: MappingSpec; verify?: boolean },
  context: TransferContext,
  ofTables = false,
): Output {
  const several = writesFolder(target);
  const format = formatOf(target, several || ofTables, context.session !== undefined);
  const compression = resolveCompression(target.compression, target.location);
  if (!format.writer) {
    throw new SluiceError(
      'unsupported',
      `Sluice cannot write ${format.name}.`,
      advice`Choose another ${option('format')}, such as Parquet.`,
    );
  }
  if (format.metadata && ofTables) {
    const message = `One job writes one ${format.name} table, and this one has a whole schema.`;
    throw new SluiceError(
      'unsupported',
      message,
      advice`Export each ${option('table')} by itself, or the schema as Parquet.`,
    );
  }
  const { encoding, dateOrder = 'ymd' } = target.dialect ?? {};
  if (dateOrder !== 'ymd')
    throw new SluiceError('invalid_option', 'Exports have ISO dates.', advice`Leave out ${option('date-order')}.`);
  if (!format.delimited && !isUtf8Name(encoding))
    throw new SluiceError(
      'invalid_option',
      `${format.name} is written in UTF-8.`,
      advice`Leave out ${option('encoding')}, or write CSV.`,
    );
  if (verify && (!format.reader || format.reader === 'literals')) {
    const message = `${format.name} cannot be read back${format.reader ? ' in the types that were written' : ''}, so it cannot be verified.`;
    throw new SluiceError(
      'unsupported',
      message,
      advice`Leave out ${option('verify')}, or choose another ${option('format')}.`,
    );
  }
  const outer = compression === 'auto' || format.codecs ? [] : COMPRESSIONS[compression].slice(0, 1);
  const extension = [format.extensions?.[0] ?? format.name.toLowerCase(), ...outer].join('.');
  const layout = { format: format.name, structure: target.structure, mapping, keepsZeros: ofTables };
  return {
    target,
    format,
    compression,
    extension,
    several,
    verify,
    layout,
    timezone: format.delimited && mapping?.timezone && !printsInUtc(target, context) ? mapping.timezone : undefined,
  };
}

interface WrittenFile {
  url: string;
  rows: number;
  bytes: number;
}

/** One file or a folder of them. Readers see nothing new there until `publish`. */
export interface FileDestination {
  fill(blocks: AsyncGenerator<Block>, writer: DraftWriter): Promise<WrittenFile[]>;
  /** A folder keeps the place of a cursor with its files. */
  publish(place: CursorPlace | undefined): Promise<void>;
  /** For the result, once it is published. */
  notes?: Advice[];
  /** Removes what was not published. */
  discard(): Promise<void>;
}

/** Writes the files of one export, each to the local path of a draft. */
export interface DraftWriter {
  request: Omit<WriteRequest, 'path' | 'blocks'>;
  /** How many partitions' files may be written at once, besides one other. */
  mostOpen: number;
  write(path: string, blocks: AsyncIterable<Block>): Promise<Omit<WrittenFile, 'url'>>;
  /** Call it for each draft that will be published, so that Verify can read it. */
  accept(path: string): Promise<void>;
}
