/** Writes the manual's tables of options from the one that the command line and statements use. */

import { readFileSync, writeFileSync } from 'node:fs';
import { OPTION_TABLE, type OptionGroup } from '../core/model/option-table.ts';
import { packageFile } from '../core/model/programs.ts';

export const COMMAND_LINE_DOC = packageFile('docs/command-line.md');

const TITLES: Record<OptionGroup, string> = {
  file: 'Any file',
  input: 'Reading files',
  table: 'Loading a table',
  output: 'Writing files',
  mapping: 'Columns and values',
  resources: 'Resources',
  job: 'The job',
};

function tableOf(group: OptionGroup): string {
  const rows = OPTION_TABLE[group].map(([name, , { argument }, summary]) => {
    const flag = [`--${name}`, argument?.replaceAll('|', '\\|')].filter(Boolean).join(' ');
    return `| \`${flag}\` | ${summary} |\n`;
  });
  return `| ${TITLES[group]} | |\n|---|---|\n${rows.join('')}`;
}

export function withCurrentOptions(page: string): string {
  const tables = (Object.keys(TITLES) as OptionGroup[]).map(tableOf).join('\n');
  return page.replace(/(<!-- generated: options -->\n).*?(<!-- end -->)/s, (_, start, end) => start + tables + end);
}

if (import.meta.main) writeFileSync(COMMAND_LINE_DOC, withCurrentOptions(readFileSync(COMMAND_LINE_DOC, 'utf8')));
