import type { EngineContext, EngineSettings } from '../../engine/engine.ts';
import { printStructure } from '../../model/ch-type-printer.ts';
import { localFile } from '../../stores/local.ts';
import { codecFor } from '../codecs.ts';
import { INSERT_SETTINGS, NativeFeed } from '../engine/insert.ts';
import type { WriteRequest } from '../writer.ts';
import { amendFooter } from './amend.ts';
import { carrierType, carrierVector } from './carrier.ts';
import { readFooter } from './footer.ts';

const GROUP_ROWS = 1 << 17;
/** Before compression. The engine holds a few row groups in memory. */
const GROUP_BYTES = 64 << 20;

function settingsOf(request: WriteRequest): EngineSettings {
  const { rowGroupSize = GROUP_ROWS, compressionLevel = 1 } = request.target;
  return {
    ...INSERT_SETTINGS,
    output_format_parquet_compression_method: codecFor(request, 'zstd'),
    output_format_compression_level: compressionLevel,
    output_format_parquet_row_group_size: rowGroupSize,
    output_format_parquet_row_group_size_bytes: GROUP_BYTES,
    // Bloom filters take longer to build than the data takes to write.
    output_format_parquet_write_bloom_filter: 0,
    // A column of distinct values gives up on its dictionary sooner.
    output_format_parquet_max_dictionary_size: 1 << 17,
    output_format_parquet_geometadata: 0,
  };
}

export async function writeParquet(request: WriteRequest, context: EngineContext): Promise<void> {
  const { path, columns, blocks } = request;
  const settings = settingsOf(request);
  const carriers = columns.map(({ type }, index) => ({ name: `c${index}`, type: carrierType(type) }));
  const structure = printStructure(carriers);
  const feed = new NativeFeed(blocks, carriers, ({ vectors }) =>
    columns.map(({ type }, index) => carrierVector(vectors[index]!, type)),
  );
  const engine = await context.engine();
  await engine.execute(
    {
      sql: 'INSERT INTO FUNCTION {target:Table} SELECT * FROM {rows:Table}',
      tables: {
        target: { kind: 'output', path, format: 'Parquet', structure },
        rows: { kind: 'stream', bytes: feed, format: 'Native', structure },
      },
      settings,
    },
    context,
  );
  const file = await localFile(path);
  const footer = await readFooter(file);
  feed.assertWritten(Number(footer.metadata.num_rows));
  await amendFooter(path, file.size, footer, columns);
}
