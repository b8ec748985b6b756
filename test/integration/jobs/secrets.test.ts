import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sluice, startSluice } from '../../support/cli.ts';
import { freshDatabase } from '../../support/database.ts';
import { freshFolder } from '../../support/folder.ts';
import { startFileServer } from '../../support/http-server.ts';

const db = await freshDatabase();
const written = freshFolder();
const server = await startFileServer();
server.files.set('good.csv', Buffer.from('id\n1\n'));
server.files.set('bad.csv', Buffer.from('id,name\n1,"never closed\n'));

/** Every secret holds one of these. */
const SECRET = /PLANTED|tester-password/;
const env = { SLUICE_HOME: written.path('home'), AWS_ENDPOINT_URL: server.endpoint };
const signed = (name) => `http://me:PLANTED-pass@${server.host}/${name}?X-Amz-Signature=PLANTED-sig`;

test('planted secrets reach their server, and no output or file', async () => {
  const wrongPassword = Object.assign(new URL(db.url), { password: 'PLANTED/wrong' }).href;
  const keys = "access_key 'PLANTED-key', access_secret $$PLANTED-secret$$, session_token E'PLANTED\\x2dtoken'";
  const runs = [
    [0, ['import', signed('good.csv'), '--db', db.url, '--table', 't']],
    [0, ['import', signed('good.csv'), '--db', db.url, '--table', 't', '--save-job', written.path('job.json')]],
    [1, ['import', signed('bad.csv'), '--db', db.url, '--table', 'u']],
    [2, ['import', signed('good.csv'), '--db', db.url, '--table', wrongPassword]],
    [1, ['export', signed('out.csv'), '--db', wrongPassword, '--table', 't']],
    [
      1,
      ['sql', '--db', db.url, '-c', `COPY t FROM '${signed('good.csv')}'; COPY t FROM 's3://lake/none.csv' (${keys})`],
    ],
    [1, ['sql', '--db', db.url, '-c', "ALTER ROLE admin PASSWORD 'PLANTED-role'"]],
  ];
  for (const [status, args] of runs) {
    const { code, stdout, stderr } = await sluice([...args, '--debug', '--json'], { env });
    expect(stdout + stderr).not.toMatch(SECRET);
    expect(code, stdout).toBe(status);
  }
  const received = JSON.stringify(server.requests);
  for (const secret of ['PLANTED-sig', 'PLANTED-key', 'PLANTED-token']) expect(received).toContain(secret);

  const files = readdirSync(written.root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.length).toBeGreaterThanOrEqual(4);
  for (const file of files) expect(readFileSync(join(file.parentPath, file.name), 'utf8')).not.toMatch(SECRET);
});

test.skipIf(process.platform === 'win32')(
  "a job takes its secrets from variables, and its worker's arguments hold none",
  async () => {
    const job = written.path('again.json');
    await sluice(['import', signed('good.csv'), '--db', db.url, '--table', 'again', '--save-job', job], { env });
    const secrets = {
      PGPASSWORD: 'tester-password',
      SLUICE_URL_PASSWORD: 'PLANTED-pass',
      SLUICE_URL_QUERY_2: 'sig=PLANTED-env',
    };
    const { child, finished } = startSluice(['run', job, '--json'], { env: { ...env, ...secrets } });
    let workerArguments = '';
    server.intercept = () => {
      const worker = execFileSync('pgrep', ['-P', String(child.pid)], { encoding: 'utf8' }).trim();
      workerArguments = execFileSync('ps', ['-o', 'args=', '-p', worker], { encoding: 'utf8' });
    };
    expect((await finished).json.rows).toBe(1);
    expect(server.requests.at(-1).url).toBe('/good.csv?sig=PLANTED-env');
    expect(workerArguments).toContain('worker');
    expect(workerArguments).not.toMatch(SECRET);
  },
);
