import type { EngineContext } from '../../engine/engine.ts';

/** To the engine a stream of bytes is a RowBinary table of one UInt8 column, whose blocks are those bytes. */
export async function* decompressInEngine(
  bytes: AsyncIterable<Uint8Array>,
  compression: string,
  context: EngineContext,
): AsyncGenerator<Buffer> {
  const engine = await context.engine();
  const blocks = engine.query(
    {
      sql: 'SELECT * FROM {packed:Table}',
      tables: { packed: { kind: 'stream', bytes, format: 'RowBinary', structure: 'byte UInt8', compression } },
      settings: { max_block_size: 1 << 20, max_threads: 1 },
    },
    context,
  );
  for await (const block of blocks) yield block.vectors[0]!.bytes;
}

/** Each chunk as a RowBinary String: its length in LEB128, padded to five bytes, then the chunk. */
async function* asStrings(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const chunk of bytes) {
    const length = [0, 7, 14, 21, 28].map((shift) => ((chunk.length >>> shift) & 0x7f) | (shift < 28 ? 0x80 : 0));
    yield Buffer.concat([Buffer.from(length), chunk]);
  }
}

export async function compressInEngine(
  bytes: AsyncIterable<Uint8Array>,
  { path, compression, level }: { path: string; compression: string; level: number | undefined },
  context: EngineContext,
): Promise<void> {
  const engine = await context.engine();
  await engine.execute(
    {
      sql: 'INSERT INTO FUNCTION {packed:Table} SELECT * FROM {plain:Table}',
      tables: {
        plain: { kind: 'stream', bytes: asStrings(bytes), format: 'RowBinary', structure: 'chunk String' },
        packed: { kind: 'output', path, format: 'RawBLOB', structure: 'chunk String', compression },
      },
      settings: {
        max_block_size: 4,
        max_threads: 1,
        min_insert_block_size_rows: 0,
        min_insert_block_size_bytes: 0,
        ...(level === undefined ? {} : { output_format_compression_level: level }),
      },
    },
    context,
  );
}
