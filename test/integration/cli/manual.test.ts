import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readJobFile } from '../../../core/jobs/job-file.ts';
import { packageFile } from '../../../core/model/programs.ts';
import { COMMAND_LINE_DOC, withCurrentOptions } from '../../../scripts/generate-options-doc.ts';
import { shell, sluice } from '../../support/cli.ts';
import { freshDatabase } from '../../support/database.ts';
import { duckdb } from '../../support/duckdb.ts';
import { freshFolder } from '../../support/folder.ts';

const db = await freshDatabase();
const otherDb = await freshDatabase();
const folder = freshFolder();
folder.write('orders.csv', 'id,placed,total\n1,2026-08-28,9.50\n2,2026-08-28,20.00\n');

function examples(page, language) {
  const text = readFileSync(packageFile(`docs/${page}.md`), 'utf8');
  return [...text.matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, 'gs'))].map(([, code]) => code).join('');
}

test('the tables of options are current', () => {
  const page = readFileSync(COMMAND_LINE_DOC, 'utf8');
  expect(page).toContain('--allow-loss [columns]');
  const unaligned = (text) => text.replace(/\|( *-+ *\|)+/g, '|').replace(/\s+/g, ' ');
  expect(unaligned(page), 'Run node scripts/generate-options-doc.ts').toBe(unaligned(withCurrentOptions(page)));
});

test.skipIf(process.platform === 'win32')('the commands that the manual shows run', async () => {
  const script = (examples('command-line', 'sh') + examples('job-files', 'sh')).replaceAll('playground', db.url);
  const { stdout } = await shell(script, { env: { PGPASSWORD: 'tester-password' }, cwd: folder.root });
  expect(stdout).toMatch(/2026-08-28 +29\.50\n/);
  expect(JSON.parse(stdout.trimEnd().split('\n').at(-1))).toMatchObject({ rows: 2, table: 'public.nightly' });
  expect(await duckdb(`SELECT sum(total) FROM '${folder.path('backup/orders.parquet')}'`)).toEqual([['29.50']]);
});

test('the statements that it shows run', async () => {
  const { stdout } = await sluice(['sql', '--db', otherDb.url, '-c', examples('statements', 'sql')], {
    cwd: folder.root,
  });
  expect(stdout).toBe('CREATE TABLE\nCOPY 1\nBEGIN\nCOPY 1\nROLLBACK\n');
});

test('the job file that it shows opens', async () => {
  expect(await readJobFile(folder.write('shown.sluice', examples('job-files', 'json')))).toHaveLength(1);
});
