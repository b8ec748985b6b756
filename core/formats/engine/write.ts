import { createReadStream } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { writeNative } from '../../codec/native.ts';
import type { Vector } from '../../codec/vector.ts';
import { copyTable, type EngineContext, type EngineSettings, type EngineTable } from '../../engine/engine.ts';
import { advice, option } from '../../model/advice.ts';
import type { ChField, ChType } from '../../model/ch-type.ts';
import { printStructure } from '../../model/ch-type-text.ts';
import { SluiceError } from '../../model/errors.ts';
import { type Compression, resolveFormat } from '../../model/formats.ts';
import { localFile, scratchPath } from '../../stores/local.ts';
import { codecFor, levelSetting, writeCompressed } from '../compression.ts';
import type { FileWriter, WriteRequest } from '../writer.ts';
import { escapeMarkdown, escapeName, escapeXml } from './markup.ts';
import { engineFor, WRITE_SETTINGS } from './settings.ts';
import { standInType, standInVector } from './stand-ins.ts';
import { assertStorableNames, blockCheck, readBack, storableFields } from './write-checks.ts';

/** How the engine is to write one file. */
interface EngineWrite {
  /** The file's columns as the engine knows them. */
  fields: ChField[];
  /** Gives a vector of a column of this type as one of its field's type. */
  convert?(vector: Vector, type: ChType): Vector;
  settings?: EngineSettings;
  /** Sees the Native blocks on their way. */
  copy?(bytes: Buffer): Promise<unknown>;
}

/** Every column as its stand-in, under a plain name, for a file whose schema is replaced afterwards. */
export function asStandIns({ columns }: WriteRequest, settings: EngineSettings): EngineWrite {
  const fields = columns.map(({ type }, at) => ({ name: `c${at}`, type: standInType(type) }));
  return { fields, convert: standInVector, settings };
}

/** Sets the codec inside the file. `words` are the engine's own for the codecs, where they differ from Sluice's. */
export function codecSettings(
  request: WriteRequest,
  setting: string,
  usual: Compression,
  words: Partial<Record<Compression, string>>,
): EngineSettings {
  const codec = codecFor(request, usual);
  return { [setting]: words[codec] ?? codec, ...levelSetting(request.target.compressionLevel) };
}

export function assertRows(written: number, sent: number): void {
  if (written === sent) return;
  throw new SluiceError(
    'verify_failed',
    `The engine wrote ${written} rows of ${sent}.`,
    advice`Nothing was published. Run the job again, or choose another ${option('format')} or ${option('engine')}.`,
  );
}

/**
 * Has the engine write the request's blocks to its path, uncompressed on the outside, and stops at a value that the
 * format is known to change. Gives the rows that it was sent.
 */
export async function insertWithEngine(
  request: WriteRequest,
  write: EngineWrite,
  context: EngineContext,
): Promise<number> {
  const { path, format, columns, blocks } = request;
  const { fields, convert = (vector) => vector, settings, copy } = write;
  const engine = await engineFor(format, context);
  const assertStorable = blockCheck(columns, resolveFormat(format), engine.kind);
  let rows = 0;
  let ended = false;

  async function* native(): AsyncGenerator<Buffer> {
    for await (const block of blocks) {
      if (block.rows === 0) continue;
      assertStorable(block, rows);
      const vectors = block.vectors.map((vector, at) => convert(vector, columns[at]!.type));
      const bytes = writeNative({ columns: fields, vectors, rows: block.rows });
      await copy?.(bytes);
      rows += block.rows;
      yield bytes;
    }
    ended = true;
  }

  const structure = printStructure(fields);
  const sent = { kind: 'stream', bytes: native(), format: 'Native', structure } as const;
  await copyTable(sent, { kind: 'output', path, format, structure }, { ...WRITE_SETTINGS, ...settings }, context);
  // To the engine, a stream that breaks off looks like one that ends.
  if (!ended) assertRows(rows, rows + 1);
  return rows;
}

/**
 * Writes the columns as they are, and compares the file with a copy of what was sent, if the format can be read.
 * `readAs` gives types of the same layout, where the engine does not read the written ones back.
 */
export async function writeAndReadBack(
  request: WriteRequest,
  context: EngineContext,
  { settings, readAs }: { settings?: EngineSettings; readAs?(fields: ChField[]): ChField[] } = {},
): Promise<void> {
  const { format, compression } = request;
  const traits = resolveFormat(format);
  const { reader, codecs, markup, nesting } = traits;
  assertStorableNames(request);
  await using cleanup = new AsyncDisposableStack();
  const scratch = async (): Promise<string> =>
    cleanup.adopt(await scratchPath(context), (path) => rm(path, { force: true }));
  const isPacked = !codecs && compression !== 'auto' && compression !== 'none';
  const isCopied = isPacked || markup === 'xml';
  const path = isCopied ? await scratch() : request.path;
  const sent = reader && (await scratch());
  const sentFile = sent ? cleanup.use(await open(sent, 'wx')) : undefined;
  const fields = storableFields(request).map(({ name, type }) => ({ name: escapeName(name, traits), type }));
  const convert = markup === 'markdown' ? escapeMarkdown : undefined;
  if (nesting === 'bson') settings = { ...settings, output_format_json_escape_forward_slashes: 0 };
  const copy: EngineWrite['copy'] = sentFile && ((bytes) => sentFile.appendFile(bytes));
  const rows = await insertWithEngine({ ...request, path }, { fields, convert, settings, copy }, context);
  if (sent && rows > 0) {
    const structure = printStructure(readAs?.(fields) ?? fields);
    const written: EngineTable = { kind: 'file', file: await localFile(path), format, structure };
    assertRows(await readBack(written, sent, fields, context), rows);
  }
  if (!isCopied) return;
  const bytes = createReadStream(path, { highWaterMark: 1 << 20 });
  await writeCompressed(markup === 'xml' ? escapeXml(bytes) : bytes, request, context);
}

export default writeAndReadBack satisfies FileWriter;
