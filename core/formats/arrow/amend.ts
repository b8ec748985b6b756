import { open } from 'node:fs/promises';
import { holdsBytes } from '../../mapping/families.ts';
import { partsOf } from '../../mapping/nesting.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { localFile } from '../../stores/local.ts';
import { KINDS } from './fields.ts';
import type { Table } from './flatbuffer.ts';
import { layoutOfArrow, messageAt } from './messages.ts';

/** The magic of a file, padded to eight bytes. */
const FILE_HEADER = 8;

/** Neither change moves a byte: Binary has the layout of Utf8, and an empty zone means none. */
function restate(field: Table, type: ChType): void {
  if (holdsBytes(type) && KINDS[field.integer(2, 1)] === 'Utf8') {
    field.bytes[field.place(2)] = KINDS.indexOf('Binary');
  }
  const zone = bareType(type).meaning === 'zoneless' ? field.table(3)?.items(1) : undefined;
  if (zone?.length) Buffer.from(zone.buffer, zone.byteOffset - 4, 4 + zone.length).fill(0);
  const parts = partsOf(type);
  for (const [at, child] of field.tables(5).entries()) restate(child, parts[at]!);
}

/** Marks bytes and zoneless timestamps in an Arrow file or stream that the engine wrote. Gives its number of rows. */
export async function amendArrow(path: string, format: string, columns: Column[]): Promise<number> {
  const file = await localFile(path);
  const layout = await layoutOfArrow(file);
  const schemas = format === 'Arrow' ? [layout.schema, (await messageAt(file, FILE_HEADER))!] : [layout.schema];
  let rows = 0;
  for await (const { table, isDictionary } of layout.messages()) if (!isDictionary) rows += table.integer(0, 8);
  await using handle = await open(path, 'r+');
  for (const { table, start } of schemas) {
    for (const [at, field] of table.tables(1).entries()) restate(field, columns[at]!.type);
    await handle.write(table.bytes, 0, table.bytes.length, start);
  }
  return rows;
}
