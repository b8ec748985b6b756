/** Rows for a sink that asks for no layout: another PostgreSQL server, or a query. */

import { spooledSource } from '../../formats/block-spool.ts';
import type { Source, Wants } from '../../formats/source.ts';
import { hasMeasuredScale } from '../../mapping/export/measure.ts';
import { withoutDomains } from '../../mapping/pg-types.ts';
import type { TaskContext } from '../../model/context.ts';
import { traitsOf } from '../../model/formats.ts';
import type { MappingSpec } from '../../model/job-spec.ts';
import type { PgType } from '../../model/pg-type.ts';
import { openTableReader } from './reader.ts';
import type { SelectedRows } from './selection.ts';
import type { Snapshot } from './snapshot.ts';

/** Of all formats' types, Parquet's keep the most. */
const OWN_LAYOUT = { format: 'Parquet', tightDecimals: true };

/** These have values that only their text keeps: a fraction's own length, NaN, infinity, a path that is left open. */
function isBeyondParquet(declared: PgType): boolean {
  const type = withoutDomains(declared);
  if (type.kind === 'array') return isBeyondParquet(type.element);
  return type.kind === 'base' && /^(numeric|date|timestamp|timestamptz|path)$/.test(type.name);
}

/**
 * With `pgTypes` each column says what it was, so that a new table can be alike, and can be read verbatim. One that is
 * not, since its target has another type, is decoded in a way that keeps every value.
 */
export async function inOwnLayout(
  snapshot: Snapshot,
  selection: SelectedRows,
  { pgTypes, mapping }: Wants & { mapping?: MappingSpec },
  context: TaskContext,
): Promise<Source> {
  const asText = selection.columns
    .filter(({ type }) => pgTypes && isBeyondParquet(type))
    .map(({ name }) => ({ source: name, type: 'String' }));
  const layout = { ...OWN_LAYOUT, mapping: { encodingCheck: mapping?.encodingCheck, columns: asText } };
  const reader = await openTableReader(snapshot, selection, { layout, pgTypes }, context);
  const { description, blocks, notes, inputChanges, masked } = reader;
  const traits = traitsOf(layout.format);
  const sender = { version: snapshot.serverVersion, rawText: snapshot.rawText };
  const columns = description.columns.map((column, index) => {
    const { type, collation } = selection.columns[index]!;
    if (pgTypes) return { ...column, pgType: type, sender, ...(collation && { collation }) };
    return hasMeasuredScale(type, traits) ? { ...column, measuredScale: true } : column;
  });
  const primaryKey = pgTypes && !selection.hasHeirs ? selection.key : undefined;
  return {
    description: { ...description, columns, primaryKey, notes: undefined },
    blocks,
    notes,
    inputChanges,
    masked,
  };
}

/** The rows as they are now, decoded, so that the connection can be let go. */
export async function spooledRows(source: Source, context: TaskContext): Promise<Source> {
  const { description, blocks } = await spooledSource(source, context);
  const columns = description.columns.map(({ sender: _, ...column }) => column);
  return { ...source, description: { ...description, columns }, blocks };
}
