import type { ValueFault } from '../../codec/cell.ts';
import { type ErrorReport, type Fix, SluiceError } from '../../model/errors.ts';

/** Text holds every value. A value that would only change may be let through instead. */
function fixesFor({ code }: ValueFault, column: string): Fix[] {
  const asText: Fix = { kind: 'type', column, type: 'String' };
  return code === 'value_would_change' ? [asText, { kind: 'allowLoss', column }] : [asText];
}

/** Stops the job or, in Check, takes note. */
export type OnFault = (report: ErrorReport) => void;

interface Place {
  source: string;
  row: number;
  column: string;
  value: string;
}

export function valueReport(fault: ValueFault, { source, row, column, value }: Place): ErrorReport {
  const { code, problem } = fault;
  const keep = value === 'NULL' ? 'Give the column a Nullable type, such as text' : 'Write the column as text';
  const accept = code === 'value_would_change' ? `, or accept the change with --allow-loss '${column}'` : '';
  return {
    code,
    message: `Row ${row} of ${source}, column "${column}": the value ${value} ${problem}.`,
    hint: `${keep} with --map '${column}:String'${accept}.`,
    details: { row, column, value, problem, fixes: fixesFor(fault, column) },
  };
}

export const stop: OnFault = (report) => {
  throw SluiceError.from(report);
};
