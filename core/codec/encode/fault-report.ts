import type { ErrorReport, Fix } from '../../model/errors.ts';
import type { ImportColumn } from '../../model/plan.ts';
import type { Block } from '../block.ts';
import type { ValueFault } from '../cell.ts';
import { valueSpeller } from '../print/preview.ts';

const SHOWN_BYTES = 200;

function fixesFor({ code, betterType, fix }: ValueFault, { source, match }: ImportColumn): Fix[] {
  const fixes: Fix[] = fix ? [fix] : [];
  if (code === 'value_would_change') fixes.push({ kind: 'allowLoss', column: source.name });
  if (betterType && match === 'new') fixes.push({ kind: 'type', column: source.name, type: betterType });
  return fixes;
}

function remedyOf(fix: Fix): string {
  if (fix.kind === 'allowLoss') return `accept the change with --allow-loss '${fix.column}'`;
  if (fix.kind === 'type') return `make the column ${fix.type} with --map '${fix.column}:${fix.type}'`;
  return `set --${fix.option}${fix.answers.length > 0 ? ` to ${fix.answers.join(' or ')}` : ''}`;
}

function hintFor({ code, betterType }: ValueFault, { source, match }: ImportColumn, fixes: Fix[]): string {
  const remedies = fixes.map(remedyOf);
  if (betterType && match !== 'new') remedies.push(`change the table's column to ${betterType}`);
  if (code === 'constraint_violation' && match === 'new') remedies.push(`allow NULL with --nullable '${source.name}'`);
  remedies.push('set such rows aside with --rejects');
  const text = remedies.join(', or ');
  return `${text[0]!.toUpperCase()}${text.slice(1)}.`;
}

/** Types that Sluice chose from a file's values, or that only the values can disprove, give way without asking. */
function mayWiden({ code, betterType }: ValueFault, { inferred, source }: ImportColumn): boolean {
  return inferred && (source.text ? code !== 'invalid_encoding' : betterType === 'jsonb');
}

/** The fault of one cell, in the words that reach the user. `index` is the column's place in the block. */
export function reportFault(
  fault: ValueFault,
  column: ImportColumn,
  block: Block,
  index: number,
  at: number,
): ErrorReport {
  const { origin, columns, vectors } = block;
  const row = origin?.rowNumbers?.[at] ?? (origin?.firstRow ?? 1) + at;
  const line = origin?.lines?.[at];
  const isReadable = index >= 0 && fault.code !== 'corrupt_file';
  const value = isReadable ? valueSpeller(columns[index]!.type, SHOWN_BYTES)(vectors[index]!, at) : null;
  const { name } = column.source;
  const place = `${origin ? `${origin.file}, row` : 'Row'} ${row}${line ? ` (line ${line})` : ''}, column "${name}"`;
  const fixes = fixesFor(fault, column);
  return {
    code: fault.code,
    message: `${place}: the value ${value === null ? '' : `${JSON.stringify(value)} `}${fault.problem}.`,
    hint: hintFor(fault, column, fixes),
    details: {
      file: origin?.file,
      row,
      line,
      column: name,
      value: value ?? 'NULL',
      problem: fault.problem,
      fixes,
      betterType: mayWiden(fault, column) ? fault.betterType : undefined,
    },
  };
}
