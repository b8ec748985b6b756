import { distinctNames } from '../mapping/sql-names.ts';
import type { ChField } from '../model/ch-type.ts';
import type { Column } from '../model/column.ts';
import { resolveFormat } from '../model/formats.ts';
import type { SourceDescription } from '../model/inspection.ts';
import { reasonFor } from './reasons.ts';
import type { FileRequest } from './source.ts';

/** A typed file's columns. A name that is blank or occurs twice is changed, so that every column is kept. */
export function columnsOf(fields: ChField[]): Column[] {
  const stored = fields.map(({ name }, at) => name || `c${at + 1}`);
  const names = new Set(stored).size === stored.length ? stored : distinctNames(stored);
  return fields.map(({ type }, at) => ({ name: names[at]!, type, reason: reasonFor(type) }));
}

export function describeFile(
  { file, format, compression }: FileRequest,
  columns: Column[],
  rows?: number,
): SourceDescription {
  const named = !resolveFormat(format).positional;
  return { columns, named, format, compression, files: [{ url: file.url, bytes: file.size }], bytes: file.size, rows };
}
