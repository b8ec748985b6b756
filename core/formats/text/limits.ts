import { SluiceError } from '../../model/errors.ts';

/** Also the limit of one cell. */
export const MAX_ROW_BYTES = 128 * 2 ** 20;
/** More than a table's 1,600, since a job may take only some. */
export const MAX_COLUMNS = 4096;

export function rowTooLarge(file: string, line: number): SluiceError {
  return new SluiceError(
    'limit_exceeded',
    `${file}, line ${line}: a row is larger than ${MAX_ROW_BYTES / 2 ** 20} MiB.`,
    'Check the format and the line ends of the file, or split the value.',
    { file, line },
  );
}

export function tooManyColumns(file: string, line: number): SluiceError {
  return new SluiceError(
    'limit_exceeded',
    `${file}, line ${line}: there are more than ${MAX_COLUMNS.toLocaleString('en')} columns.`,
    'Check --delimiter or --records-key. To keep each JSON record whole, use --format JSONAsString.',
    { file, line },
  );
}
