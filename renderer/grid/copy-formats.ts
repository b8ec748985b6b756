import { FORMULA } from '../../core/mapping/import/rejects-file.ts';
import type { PreviewRows } from '../../core/model/inspection.ts';
import type { Heading } from './grid-rows.ts';
import { isJson, JSON_NUMBER } from './json-text.ts';
import { pgNestAsJson } from './pg-json.ts';

/** `cells` is TSV without the columns' names. */
export type CopyFormat = 'cells' | 'TSV' | 'CSV' | 'JSON' | 'Markdown';

export interface CopiedText {
  plain: string;
  /** What a spreadsheet pastes, where there is one. */
  html?: string;
  /** How many values of `plain` have an apostrophe that keeps them from being formulas. */
  guarded: number;
}

function separated(rows: PreviewRows, separator: string): CopiedText {
  // A spreadsheet splits pasted text where it likes, so quotes also go around what another separator would split.
  const needsQuotes = separator === ',' ? /^$|[",;\t\r\n]/ : /^$|["\t\r\n]/;
  let guarded = 0;
  function spell(value: string | null): string {
    if (value === null) return '';
    const isFormula = FORMULA.test(value);
    guarded += Number(isFormula);
    const text = isFormula ? `'${value}` : value;
    return needsQuotes.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }
  const plain = rows.map((row) => row.map(spell).join(separator)).join('\n');
  return { plain, guarded };
}

/** One value is copied as it is, unless pasting it would put a formula in some cell. */
function tabSeparated(rows: PreviewRows): CopiedText {
  const only = rows.length === 1 && rows[0]!.length === 1 ? (rows[0]![0] ?? '') : undefined;
  const isHarmless = only?.split(/[\t\r\n]/).every((part) => !FORMULA.test(part.replace(/^"+/, '')));
  return isHarmless ? { plain: only!, guarded: 0 } : separated(rows, '\t');
}

const escapeHtml = (text: string): string => text.replace(/[&<>']/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** Marks every cell as text, in the words of Excel, LibreOffice and Google Sheets, so `=1+1` and `007` arrive as they are. */
function textTable(rows: PreviewRows): string {
  function cell(value: string | null): string {
    if (value === null) return '<td></td>';
    const text = escapeHtml(value).replace(/\r?\n/g, '<br style="mso-data-placement:same-cell">');
    const spaces = /^\s|\s\s|\s$|\t/.test(value) ? ';white-space:pre-wrap' : '';
    const sheets = ` data-sheets-value='${escapeHtml(JSON.stringify({ 1: 2, 2: value }))}'`;
    return `<td style='mso-number-format:"\\@"${spaces}' sdnum="1033;0;@"${sheets}>${text}</td>`;
  }
  return `<table>${rows.map((row) => `<tr>${row.map(cell).join('')}</tr>`).join('')}</table>`;
}

const JSON_BOOLEANS = new Map(Object.entries({ t: 'true', true: 'true', f: 'false', false: 'false' }));

/** Numbers and documents keep their own spelling: parsing and printing would round them. */
function jsonValue(value: string | null, { kind, pgType }: Heading): string {
  if (value === null) return 'null';
  if ((kind === 'number' && JSON_NUMBER.test(value)) || ((kind === 'nested' || kind === 'json') && isJson(value)))
    return value;
  return (kind === 'boolean' && JSON_BOOLEANS.get(value)) || (pgNestAsJson(value, pgType) ?? JSON.stringify(value));
}

function json(headings: Heading[], rows: PreviewRows): string {
  const member = (value: string | null, at: number): string =>
    `${JSON.stringify(headings[at]!.name)}: ${jsonValue(value, headings[at]!)}`;
  return `[\n${rows.map((row) => `  {${row.map(member).join(', ')}}`).join(',\n')}\n]`;
}

function markdown(headings: Heading[], rows: PreviewRows): string {
  const spell = (value: string | null): string =>
    value
      ?.replace(/[\\`*_[\]<>|~&$]/g, '\\$&')
      .replace(/\r\n?|\n/g, '<br>')
      .replaceAll('\t', '&#9;') ?? '*NULL*';
  const lines = [
    headings.map(({ name }) => spell(name)),
    headings.map(({ kind }) => (kind === 'number' ? '--:' : '---')),
    ...rows.map((row) => row.map(spell)),
  ];
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function copiedText(format: CopyFormat, headings: Heading[], rows: PreviewRows): CopiedText {
  const named = (): PreviewRows => [headings.map(({ name }) => name), ...rows];
  switch (format) {
    case 'cells':
      return { ...tabSeparated(rows), html: textTable(rows) };
    case 'TSV':
      return copiedText('cells', headings, named());
    case 'CSV':
      return separated(named(), ',');
    case 'JSON':
      return { plain: json(headings, rows), guarded: 0 };
    case 'Markdown':
      return { plain: markdown(headings, rows), guarded: 0 };
  }
}
