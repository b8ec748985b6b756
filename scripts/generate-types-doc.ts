import { readFileSync, writeFileSync } from 'node:fs';
import { CH_TO_PG } from '../core/mapping/ch-to-pg.ts';
import { PG_TO_CH } from '../core/mapping/pg-to-ch.ts';

export const TYPES_DOC = new URL('../docs/types.md', import.meta.url);

const code = (type: string): string => (/^(composite|input-)/.test(type) ? type : `\`${type}\``);

/** With its columns aligned, as the formatter would leave it. */
function table(header: string[], rows: string[][]): string {
  const widths = header.map((_, at) => Math.max(...[header, ...rows].map((cells) => cells[at]!.length)));
  const line = (cells: string[]): string => `| ${cells.map((cell, at) => cell.padEnd(widths[at]!)).join(' | ')} |\n`;
  return `\n${[header, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('')}\n`;
}

const TABLES: Record<string, string> = {
  'ch-to-pg': table(
    ['chDB', 'Default', 'Additional targets', 'Note'],
    CH_TO_PG.map(({ chdb, postgres, additional, note = '' }) => [
      code(chdb),
      code(postgres),
      additional.map(code).join(', '),
      note,
    ]),
  ),
  'pg-to-ch': table(
    ['PostgreSQL', 'chDB', 'Note'],
    PG_TO_CH.map(({ postgres, chdb, note = '' }) => [code(postgres), code(chdb), note]),
  ),
};

/** The page with each table written afresh between its two marks. */
export function withCurrentTables(page: string): string {
  return page.replace(
    /(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)/gs,
    (_, start, name, end) => start + TABLES[name] + end,
  );
}

if (import.meta.main) writeFileSync(TYPES_DOC, withCurrentTables(readFileSync(TYPES_DOC, 'utf8')));
