/** What a footer and the bloom filters say of a row group's values, and which groups that rules out. */

import type { ColumnMetaData, DataReader } from 'hyparquet';
import { hashParquetValue, readBloomFilter, sbbfContains } from 'hyparquet/src/bloom.js';
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js';
import { type ColumnStatistics, type Condition, mayHold, termsIn } from '../../codec/conditions.ts';
import type { Vector } from '../../codec/vector.ts';
import { chFamily } from '../../model/ch-family.ts';
import { orDamaged } from '../../stores/damage.ts';
import type { StoredFile } from '../../stores/store.ts';
import { dataReaderOf, type ParquetFile, type Thrift, thriftChunks, thriftOf } from './footer.ts';
import { decodeValues } from './pages.ts';
import type { Leaf } from './schema.ts';

/** A bound from its stored bytes, as hyparquet would round a decimal. One that makes no sense is left out. */
export function decodeBound(bound: unknown, leaf: Leaf): Vector | undefined {
  const { type } = leaf.element;
  if (!(bound instanceof Uint8Array) || type === 'INT96') return undefined;
  try {
    // A bound is a plain value, except that a string has no length before it.
    const length = type === 'BYTE_ARRAY' ? Uint32Array.of(bound.length).buffer : new ArrayBuffer(0);
    return decodeValues(Buffer.concat([Buffer.from(length), bound]), 1, 'PLAIN', leaf);
  } catch {
    return undefined;
  }
}

/** The older pair of bounds was ordered by signed bytes, and is not used. A float's bounds leave out NaN. */
function statisticsOf(leaf: Leaf, { statistics, num_values }: ColumnMetaData, stored: Thrift): ColumnStatistics {
  const { field_6: min, field_5: max } = (stored.field_12 ?? {}) as Thrift;
  const [least, greatest] = [decodeBound(min, leaf), decodeBound(max, leaf)];
  return {
    bounds: least && greatest && chFamily(leaf.type) !== 'float' ? [least, greatest] : undefined,
    lacksNulls: leaf.defined === 0 || statistics?.null_count === 0n,
    lacksValues: leaf.defined > 0 && statistics?.null_count === num_values,
  };
}

/** Enough for a bloom filter's header, which has its length where the footer does not. */
const BLOOM_HEADER = 64;

/** Only for values that a condition has just as they are stored: integers of 32 or 64 bits, and strings. */
async function bloomFilterOf(leaf: Leaf, chunk: ColumnMetaData, file: StoredFile): Promise<ColumnStatistics['lacks']> {
  const { type, name } = leaf.element;
  const start = Number(chunk.bloom_filter_offset);
  const isAsStored = type === 'BYTE_ARRAY' ? chFamily(leaf.type) === 'string' : type === 'INT32' || type === 'INT64';
  if (!(start > 0) || !isAsStored) return undefined;
  const read = async (length: number): Promise<DataReader> =>
    dataReaderOf(await file.read(start, Math.min(file.size, start + length)));
  const length =
    chunk.bloom_filter_length ?? BLOOM_HEADER + deserializeTCompactProtocol(await read(BLOOM_HEADER)).field_1;
  const filter = readBloomFilter(await read(length));
  return (value) => {
    const hash = hashParquetValue(typeof value === 'string' ? Buffer.from(value, 'latin1') : value, { type, name });
    return filter !== undefined && hash !== undefined && !sbbfContains(filter.blocks, hash);
  };
}

/** The rows `start .. end` of each row group that may have one which meets a condition on flat columns. */
export async function* groupsMeeting(
  { file, footer, fields, groups }: ParquetFile,
  condition: Condition,
): AsyncGenerator<{ start: number; end: number }> {
  const terms = termsIn(condition);
  const leaves = new Map(fields.map(({ column, node }) => [column.name, node as Leaf]));
  const tested = new Set(terms.map(({ column }) => column.name));
  const equalities = terms.filter((term) => term.kind === 'values' && !term.not && !term.values.has(null));
  const sought = new Set(equalities.map(({ column }) => column.name));
  const stored = thriftChunks(thriftOf(footer));
  let end = 0;
  for (const [at, { columns, num_rows }] of groups.entries()) {
    const start = end;
    end += Number(num_rows);
    const known = new Map<string, ColumnStatistics>();
    const mayMatch = (): boolean => start < end && mayHold(condition, (name) => known.get(name)!);
    for (const name of tested) {
      const leaf = leaves.get(name)!;
      known.set(name, statisticsOf(leaf, columns[leaf.index]!.meta_data!, stored[at]![leaf.index]!));
    }
    for (const name of mayMatch() ? sought : []) {
      const leaf = leaves.get(name)!;
      const chunk = columns[leaf.index]!.meta_data!;
      known.get(name)!.lacks = await orDamaged(file.url, 'Parquet', () => bloomFilterOf(leaf, chunk, file));
    }
    if (mayMatch()) yield { start, end };
  }
}
