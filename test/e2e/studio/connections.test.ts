import { expect, test } from 'vitest';
import { startClickHouse } from '../../support/clickhouse-server.ts';
import { freshDatabase } from '../../support/database.ts';
import { startAzurite } from '../../support/store-servers.ts';
import {
  button,
  chooseFromMenu,
  dialog,
  entry,
  field,
  fillIn,
  job,
  openFile,
  pick,
  runJob,
  sidebar,
} from '../../support/window.ts';
import { sharedWindow } from './setup.ts';

const db = await freshDatabase();
const clickhouse = await startClickHouse();
const azure = await startAzurite();
const { page, home } = await sharedWindow();

await button(page, 'Add a database').click();
await button(page, 'From a URL').click();
await fillIn(dialog(page), { URL: db.url, Name: 'shop' });
await button(dialog(page), 'Add').click();
await entry(sidebar(page), 'shop').waitFor();

const runImport = () => runJob(page, () => button(page, 'Import').click());

async function addTested(kind, values) {
  await button(page, /^Add a connection/).click();
  await pick(page, kind);
  await fillIn(dialog(page), values);
  await button(page, 'Test').click();
  await dialog(page).getByRole('status').waitFor();
  await button(page, 'Save').click();
  await entry(sidebar(page), values.Name).waitFor();
}

test('a file goes into ClickHouse, and from there into PostgreSQL', async () => {
  const { hostname, port } = new URL(clickhouse.url);
  await addTested('ClickHouse', {
    Name: 'warehouse',
    Host: hostname,
    Port: port,
    User: 'reader',
    Password: 'reader-password',
  });
  await openFile(page, home.write('hits.csv', 'id,path\n1,/a\n2,/b\n'));
  await pick(page, 'warehouse');
  expect(await field(page, 'Mode').getByRole('option').allTextContents()).toEqual(['Create', 'Append', 'Replace']);
  await button(page, /^Options/).click();
  await field(page, 'Time zone').waitFor();
  expect(await dialog(page).innerText()).not.toMatch(/condition|rejects|indexes|storage|access method|verify/i);
  await page.keyboard.press('Escape');
  expect(await runImport()).toMatch(/Rows\s+2/);

  await button(job(page), 'Open table').click();
  await pick(page, 'Table');
  await pick(page, 'shop');
  await runImport();
  expect(await db.rows('TABLE hits ORDER BY id')).toEqual([
    ['1', '/a'],
    ['2', '/b'],
  ]);
});

test('an Azure connection is browsed from its containers down', async () => {
  await azure.put('lake/in/a b+c.csv', 'id\n7\n');
  const { account, endpoint } = azure.connection;
  await addTested('Azure', {
    Name: 'blobs',
    'Storage account': account,
    'Account key': azure.secrets.accessSecret,
    Endpoint: endpoint,
  });
  await entry(sidebar(page), 'blobs').click();
  for (const name of ['lake', 'in', 'a b+c.csv'])
    await entry(page.getByRole('region', { name: 'Entries' }), name).click();
  expect(await page.getByRole('gridcell').innerText()).toBe('7');
});

test('a saved job stops when its source has new columns, until they are accepted', async () => {
  await openFile(page, home.write('feed.csv', 'id\n1\n'));
  await pick(page, 'shop');
  await chooseFromMenu(page, 'More for this job', 'Save job');
  await field(page, 'Name').fill('daily');
  await button(page, 'Save').click();
  await entry(sidebar(page), 'daily').waitFor();

  home.write('feed.csv', 'id,added\n1,x\n');
  expect(await runJob(page, () => chooseFromMenu(page, 'More for daily', 'Run'))).toContain('+ added');
  await button(page, 'Accept the new columns').click();
  await field(page, 'Include added').waitFor();
  await runImport();
  expect(await db.rows('TABLE feed')).toEqual([['1', 'x']]);
});
