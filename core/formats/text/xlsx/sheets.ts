import { type ErrorCode, SluiceError } from '../../../model/errors.ts';
import type { Cell, Workbook } from './workbook.ts';

export interface Sheet {
  name: string;
  cells: Cell[][];
}

function holdsTable({ cells }: Sheet): boolean {
  return cells.some((row) => row.filter((cell) => cell !== null).length > 1);
}

/** The sheet asked for, or else the first with any cells. If those are one to a row, it may be only a cover. */
export async function chooseSheet(workbook: Workbook, names: string[], asked: string | undefined): Promise<Sheet> {
  const { file } = workbook;
  const question = (code: ErrorCode, message: string): SluiceError =>
    new SluiceError(code, message, `Give --sheet one of: ${names.join(', ')}.`, {
      file,
      fixes: [{ kind: 'option', option: 'sheet', answers: names }],
    });

  if (asked !== undefined) {
    const name = names.find((each) => each.toLowerCase() === asked.toLowerCase());
    if (name === undefined) throw question('not_found', `${file} has no sheet called "${asked}".`);
    return { name, cells: await workbook.cells(name) };
  }
  let first: Sheet | undefined;
  for (const name of names) {
    const sheet = { name, cells: await workbook.cells(name) };
    if (holdsTable(sheet) && first)
      throw question('ambiguous', `${file} may have its table in "${first.name}" or in "${name}".`);
    if (holdsTable(sheet)) return sheet;
    if (sheet.cells.length > 0) first ??= sheet;
  }
  return first ?? { name: names[0] ?? '', cells: [] };
}
