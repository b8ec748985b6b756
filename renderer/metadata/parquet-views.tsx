import clsx from 'clsx';
import type { ReactNode } from 'react';
import type { ParquetChunk, ParquetNode, ParquetSummary } from '../../core/model/inspection.ts';
import { formatBytes, formatCount } from '../text/quantities.ts';
import { PlainTable } from '../ui/plain-table.tsx';
import { Scroller } from '../ui/scroller.tsx';
import styles from './metadata.module.css';
import { SizeBar } from './size-bar.tsx';

function schemaRows(nodes: ParquetNode[], path: string[]): ReactNode[] {
  return nodes.flatMap(({ name, physical, logical, repetition, children }) => [
    <tr key={JSON.stringify([...path, name])} className="mono">
      <td>
        <span style={{ marginLeft: path.length * 18 }}>{name}</span>
      </td>
      <td>{physical ?? 'group'}</td>
      <td className="accent">{logical}</td>
      <td className="muted">{repetition?.toLowerCase()}</td>
    </tr>,
    ...schemaRows(children, [...path, name]),
  ]);
}

export function SchemaTree({ schema }: ParquetSummary): ReactNode {
  return (
    <Scroller label="Parquet schema">
      <PlainTable headings={['Field', 'Physical type', 'Logical type', 'Repetition']}>
        {schemaRows(schema, [])}
      </PlainTable>
    </Scroller>
  );
}

/** A column over all row groups. Its bounds are text here and cannot be compared, so only one group's are shown. */
export function columnTotals({ rowGroups }: ParquetSummary): ParquetChunk[] {
  const byPath = Map.groupBy(
    rowGroups.flatMap(({ chunks }) => chunks),
    ({ path }) => path,
  );
  return [...byPath.values()].map((chunks) =>
    chunks.reduce((sum, chunk) => ({
      path: sum.path,
      codec: sum.codec,
      encodings: [...new Set([...sum.encodings, ...chunk.encodings])],
      compressedBytes: sum.compressedBytes + chunk.compressedBytes,
      uncompressedBytes: sum.uncompressedBytes + chunk.uncompressedBytes,
      nulls: sum.nulls === undefined || chunk.nulls === undefined ? undefined : sum.nulls + chunk.nulls,
    })),
  );
}

export function ChunkTable({ chunks }: { chunks: ParquetChunk[] }): ReactNode {
  const largest = Math.max(1, ...chunks.map((chunk) => Math.max(chunk.uncompressedBytes, chunk.compressedBytes)));
  const bounds = chunks.some(({ min }) => min !== undefined) ? (['min', 'max'] as const) : [];
  return (
    <Scroller label="Column chunks">
      <PlainTable
        headings={[
          'Column',
          'Size',
          'Stored / plain',
          'Codec',
          'Nulls',
          ...bounds.map((bound) => (bound === 'min' ? 'Min' : 'Max')),
        ]}
      >
        {chunks.map((chunk) => (
          <tr key={chunk.path} className="small">
            <td className="mono">{chunk.path}</td>
            <td width="20%">
              <SizeBar share={chunk.compressedBytes / largest} behind={chunk.uncompressedBytes / largest} />
            </td>
            <td className={styles.figure}>
              {formatBytes(chunk.compressedBytes)}{' '}
              <span className="muted">/ {formatBytes(chunk.uncompressedBytes)}</span>
            </td>
            <td className="muted" title={chunk.encodings.join(', ')}>
              {chunk.codec}
            </td>
            <td>{chunk.nulls !== undefined && formatCount(chunk.nulls)}</td>
            {bounds.map((bound) => (
              <td key={bound} className={clsx('mono clip', styles.statistic)} title={chunk[bound]}>
                {chunk[bound]}
              </td>
            ))}
          </tr>
        ))}
      </PlainTable>
    </Scroller>
  );
}
