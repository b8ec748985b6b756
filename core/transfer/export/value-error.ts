import type { ValueFault } from '../../codec/cell.ts';
import { type Fix, SluiceError } from '../../model/errors.ts';

/** Text holds every value. A value that would only change may be let through instead. */
function fixesFor({ code }: ValueFault, column: string): Fix[] {
  const asText: Fix = { kind: 'type', column, type: 'String' };
  return code === 'value_would_change' ? [asText, { kind: 'allowLoss', column }] : [asText];
}

export interface Place {
  source: string;
  row: number;
  column: string;
  value: string;
}

export function valueError(fault: ValueFault, { source, row, column, value }: Place): SluiceError {
  const keep =
    value === 'NULL'
      ? `Give the column a Nullable type, such as text with --map '${column}:String'`
      : `Write the column as text with --map '${column}:String'`;
  const accept = fault.code === 'value_would_change' ? `, or accept the change with --allow-loss '${column}'` : '';
  return new SluiceError(
    fault.code,
    `Row ${row} of ${source}, column "${column}": the value ${value} ${fault.problem}.`,
    `${keep}${accept}.`,
    { row, column, value, fixes: fixesFor(fault, column) },
  );
}
