/** Plans a conversion: any source's columns in a file or a ClickHouse table, which both have ClickHouse's types. */

import { advice, columnOption } from '../model/advice.ts';
import { bareType, type ChType, isNullable } from '../model/ch-type.ts';
import { parseChType } from '../model/ch-type-text.ts';
import type { Column } from '../model/column.ts';
import type { ErrorReport } from '../model/errors.ts';
import type { SourceDescription } from '../model/inspection.ts';
import type { MappingSpec, TableTarget } from '../model/job-spec.ts';
import { type AskedType, askedType, type ChosenColumn, chooseColumns, type TableToFill } from './column-choices.ts';
import { type FixedColumn, fixedColumn, mayTakeType, widensTo } from './fixed-columns.ts';

/** What a job says of the columns of a file, or of a ClickHouse table. */
export interface TargetLayout {
  /** A name from the format catalogue. */
  format: string;
  structure?: string;
  mapping?: MappingSpec;
  /** For rows that SQL will work on: a plain `numeric` gets the least scale that holds it, which leaves room for products. */
  tightDecimals?: boolean;
  /** For an archive, whose rows must come back as they print: a plain `numeric` is text if a decimal would change its zeros. */
  keepsZeros?: boolean;
  /** The columns of the files that these are added to. */
  fixed?: FixedColumn[];
  /** Set for a table: the one to fill, or else the sorting key of the one to create. */
  table?: { existing?: TableToFill<Column>; key?: string[] };
}

/** `columns` are those of the table of that name, if there is one. */
export function clickHouseLayout(
  { table: name, mode = 'create', key = [], columns: listed }: TableTarget,
  mapping: MappingSpec | undefined,
  columns: Column[] | undefined,
): TargetLayout {
  const table = columns && mode !== 'create' ? { existing: { name, columns, listed, byOwnNames: true } } : { key };
  return { format: 'Native', mapping, tightDecimals: true, table };
}

export interface ConvertedColumn extends ChosenColumn<ChType, Column & { hasDefault?: boolean }>, AskedType {
  source: Column;
  /** It is the earlier files that ask for the type, and not the job. */
  inherits: boolean;
}

export function noChType(column: string, reason = ''): ErrorReport {
  return {
    code: 'unsupported_type',
    message: `Column "${column}": ${reason}`,
    hint: advice`String holds any value: ${columnOption('map', column, 'String')}.`,
    details: { column, fixes: [{ kind: 'type', column, type: 'String' }] },
  };
}

/**
 * It never throws: what stops the job is in `problems`. A server wraps and rounds when it casts, so each column of an
 * existing table asks for the table's own type.
 */
export function planConversion(
  source: Pick<SourceDescription, 'columns' | 'named'>,
  { structure, mapping, table, fixed }: Omit<TargetLayout, 'format'>,
): { columns: ConvertedColumn[]; problems: ErrorReport[] } {
  const { columns: chosen, problems } = chooseColumns({
    source,
    mapping,
    parseType: parseChType,
    structure,
    ...table,
  });
  const columns = source.columns.map((column, index): ConvertedColumn => {
    const { choices, theirs } = fixedColumn(fixed, chosen[index]!);
    const { target } = choices;
    const ofTable = target && { type: bareType(target.type), nullable: isNullable(target.type) };
    const settled = { ...choices, ...ofTable };
    const own = column.declared ?? column.type;
    // Text has no type but the one that its values show, and tonight's may show less.
    const isOpen = !settled.type && !settled.structureType;
    const isText = column.text && !column.declared;
    const inherits = Boolean(
      isOpen && theirs.type && (isText || (mayTakeType(own, theirs.type) && !widensTo(theirs, own))),
    );
    if (inherits) settled.type = theirs.type;
    return { source: column, inherits, ...settled, ...askedType(settled, isNullable(own)) };
  });
  return { columns, problems };
}
