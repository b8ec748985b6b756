import { mayHoldFarDates } from '../formats/parquet/engine-columns.ts';
import { openParquet } from '../formats/parquet/parquet-file.ts';
import type { EngineView } from '../formats/source.ts';
import type { Column } from '../model/column.ts';

export interface ParquetFacts {
  /** The rows of each row group. */
  groupSizes: number[];
  /** The columns that may hold dates which the engine's own reader refuses. */
  farDates: Column[];
}

export async function factsOf({ table }: EngineView): Promise<ParquetFacts> {
  if (table.kind !== 'file') return { groupSizes: [], farDates: [] };
  const parquet = await openParquet(table.file, undefined);
  return {
    groupSizes: parquet.groups.map((group) => Number(group.num_rows)),
    farDates: parquet.fields.filter((field) => mayHoldFarDates(field, parquet)).map(({ column }) => column),
  };
}
