import { describe, expect, test } from 'vitest';
import { auditView } from '../../support/audit.ts';
import { freshDatabase } from '../../support/database.ts';
import { duckdb } from '../../support/duckdb.ts';
import {
  addDatabase,
  button,
  chooseFromMenu,
  dialog,
  entry,
  field,
  fillIn,
  goToRow,
  job,
  openFile,
  pick,
  runJob,
  showTab,
  sidebar,
} from '../../support/window.ts';
import { sharedWindow } from './setup.ts';

const db = await freshDatabase();
const { page, home } = await sharedWindow();
await addDatabase(page, 'shop', db.url);

/** Makes a table, a Parquet file and a CSV file of this name, and the same rows in DuckDB. */
function makeSales(name, rows) {
  const select = `SELECT id::int AS id, 'z' || id * id % 7 AS zone,
    CASE WHEN id % 10 > 0 THEN (id * 7919 % 1000003)::int END AS amount
    FROM generate_series(1::bigint, ${rows}::bigint) AS ids(id)`;
  return Promise.all([
    db.run(`CREATE UNLOGGED TABLE ${name} AS ${select}`),
    duckdb(`CREATE TABLE ${name} AS ${select};
      COPY ${name} TO '${home.path(`${name}.parquet`)}'; COPY ${name} TO '${home.path(`${name}.csv`)}'`),
  ]);
}
await makeSales('million', 1_000_000);
await makeSales('sales', 30_000);

const eventually = (read) => expect.poll(read, { timeout: 45_000, interval: 20 });
const press = async (...keys) => {
  for (const key of keys) await page.keyboard.press(key);
};
const grid = page.getByRole('grid');
const heading = (name) => page.getByRole('columnheader', { name: new RegExp(`^${name} `) });
const clipboard = () => page.evaluate(() => navigator.clipboard.readText());
const count = (number) => Number(number).toLocaleString('en');

/** The cells of a row on screen, counted from 1. */
const row = (number) => grid.locator(`[aria-rowindex="${number + 1}"] [role=gridcell]`).allInnerTexts();

/** The active cell's row and text, if all of it is in sight. */
const active = () =>
  grid.evaluate((element) => {
    const cell = document.getElementById(element.getAttribute('aria-activedescendant'));
    const { x, y, height } = cell?.getBoundingClientRect() ?? {};
    const isInSight =
      cell && [y + 2, y + height - 2].every((at) => cell.contains(document.elementFromPoint(x + 9, at)));
    return isInSight ? [cell.parentElement.ariaRowIndex - 1, cell.textContent] : undefined;
  });

async function expectRow(number, from = 'million ORDER BY id') {
  const [cells] = await duckdb(`FROM ${from} LIMIT 1 OFFSET ${number - 1}`);
  await eventually(() => row(number)).toEqual(cells.map((cell) => String(cell ?? 'NULL')));
}

async function expectMatches(condition) {
  const [[rows]] = await duckdb(`SELECT count(*)::INT FROM sales WHERE ${condition}`);
  await page.getByText(`${count(rows)} matching rows`, { exact: true }).waitFor();
  return rows;
}

async function figuresOf(column) {
  const section = page.getByRole('region', { name: column, exact: true });
  await section.waitFor({ state: 'attached' });
  const [terms, figures] = await Promise.all(['dt', 'dd'].map((tag) => section.locator(tag).allTextContents()));
  return Object.fromEntries(terms.map((term, at) => [term, figures[at]]));
}

const SOURCES = {
  'a Parquet file': (name) => openFile(page, home.path(`${name}.parquet`)),
  'a CSV file': (name) => openFile(page, home.path(`${name}.csv`)),
  async 'a table'(name) {
    await entry(sidebar(page), 'shop').click();
    await entry(sidebar(page), name).click();
  },
};

describe.each(Object.keys(SOURCES))('%s', (source) => {
  test('of a million rows is read to its last row', async () => {
    await SOURCES[source]('million');
    await page.getByRole('gridcell').first().click();
    await press('ControlOrMeta+End');
    await eventually(active).toEqual([1_000_000, '1000000']);
    await expectRow(1_000_000);
    await goToRow(page, '654,321');
    await eventually(active).toEqual([654_321, '654321']);
    await press('ArrowDown');
    await eventually(active).toEqual([654_322, '654322']);
    await expectRow(654_322);
    expect(await page.getByRole('row').count()).toBeLessThan(40);
  });

  test('is profiled, filtered and sorted as by DuckDB', async () => {
    await SOURCES[source]('sales');
    await button(page, 'Profile').click();
    await page.getByText('Covers all 30,000 rows.').waitFor();
    const [[nulls, least, greatest, zones]] = await duckdb(
      'SELECT count(*) - count(amount), min(amount)::TEXT, max(amount)::TEXT, count(DISTINCT zone) FROM sales',
    );
    expect(await figuresOf('amount')).toMatchObject({
      NULL: `${count(nulls)} (10%)`,
      Least: least,
      Greatest: greatest,
    });
    expect(await figuresOf('zone')).toMatchObject({ NULL: '0', Empty: '0', Distinct: zones, Length: '2' });
    expect(await page.getByRole('heading', { name: 'could be a key' }).allInnerTexts()).toEqual(['id\ncould be a key']);

    const [[inZone]] = await duckdb("SELECT count(*) FROM sales WHERE zone = 'z4'");
    await button(page, `z4 ${count(inZone)}`).click();
    await expectMatches("zone = 'z4'");
    await heading('amount').click();
    await fillIn(dialog(page), { 'At least': 1000, 'At most': 600_000 });
    await press('Enter');
    const condition = "zone = 'z4' AND amount BETWEEN 1000 AND 600000";
    const matches = await expectMatches(condition);
    await heading('amount').click();
    await button(page, 'Sort descending').click();
    await expectRow(1, `sales WHERE ${condition} ORDER BY amount DESC`);
    await press('ControlOrMeta+End');
    await expectRow(matches, `sales WHERE ${condition} ORDER BY amount DESC`);
  });
});

test('a million rows scroll by the pixel with the wheel and to the end with the bar, and are searched and sorted', async () => {
  await SOURCES['a Parquet file']('million');
  await page.getByText('1,000,000 rows', { exact: true }).last().waitFor();
  const top = () => grid.locator('[role=row]:has([role=gridcell])').first().getAttribute('aria-rowindex');
  await grid.hover();
  await page.mouse.wheel(0, 75);
  await eventually(top).toBe('5');
  await grid.evaluate((element) => element.scrollTo(0, element.scrollHeight));
  await expectRow(1_000_000);

  await press('ControlOrMeta+F');
  await page.keyboard.type('987654\n');
  const found = await duckdb("SELECT id FROM million WHERE '987654' IN (id::TEXT, amount::TEXT) ORDER BY id");
  await eventually(active).toEqual([found[0][0], '987654']);
  await press('Shift+Enter');
  await eventually(active).toEqual([found.at(-1)[0], '987654']);

  await press('Escape', 'ControlOrMeta+G');
  await auditView(page, 'grid-go-to');
  await press('Escape', 'ControlOrMeta+Home');
  await eventually(active).toEqual([1, '1']);

  await heading('amount').click();
  await button(page, 'Sort descending').click();
  await expectRow(1, 'million ORDER BY amount DESC');
});

test('a profile is stopped and started again, and its bar filters the grid', async () => {
  await SOURCES['a Parquet file']('sales');
  // In one turn of the page, so that the profile cannot end first.
  await button(page, 'Profile').evaluate(async (profile) => {
    await profile.click();
    [...document.querySelectorAll('button')].find(({ textContent }) => textContent === 'Stop profiling').click();
  });
  await button(page, 'Profile all rows').click();
  const bar = page.getByRole('toolbar', { name: 'Histogram of amount' }).getByRole('button').nth(2);
  await bar.press('Enter');
  const chip = await page.getByRole('region', { name: 'View' }).getByRole('listitem').innerText();
  const matches = await expectMatches(chip.replace('≥', '>=').replace('≤', '<=').replace(' and ', ' AND amount '));
  expect(await bar.getAttribute('aria-label')).toContain(`: ${count(matches)} rows`);
  await button(page, 'Profile the matching rows').click();
  await page.getByText(`Covers the ${count(matches)} rows where amount ≥`).waitFor();
  await heading('amount').click();
  await field(page, 'At least').waitFor();
  await auditView(page, 'grid-profile-range');
});

test('a copy of rows that were never on screen is whole, though the grid moves on meanwhile', async () => {
  await SOURCES['a CSV file']('sales');
  await page.getByRole('gridcell').first().click();
  await press('ArrowUp', 'ControlOrMeta+C');
  await goToRow(page, 29_000);
  await showTab(page, 'Mapping');
  await eventually(clipboard).toBe(Array.from({ length: 30_000 }, (_, at) => at + 1).join('\n'));
});

test('a file that is edited while on show is said to have changed', async () => {
  await openFile(page, home.write('edited.csv', 'item\nbolt\n'));
  await page.getByRole('gridcell', { name: 'bolt' }).waitFor();
  await showTab(page, 'Mapping');
  await press('ControlOrMeta+1');
  await page.locator('[role=tab]:focus', { hasText: 'Preview' }).waitFor();
  home.write('edited.csv', 'item\nnail\n');
  await page.getByText('The file has changed').waitFor();
  await auditView(page, 'grid-file-changed');
  await button(page, 'Read again').click();
  await page.getByRole('gridcell', { name: 'nail' }).waitFor();
  expect(await page.getByText('The file has changed').count()).toBe(0);
});

test('a copy of more cells than can be marked as text is refused, and leaves the clipboard alone', async () => {
  await SOURCES['a CSV file']('sales');
  await page.getByRole('gridcell').first().click();
  await press('ControlOrMeta+C');
  await eventually(clipboard).toBe('1');
  await press('ControlOrMeta+A', 'ControlOrMeta+C');
  await page.getByText('the selection has more than 50,000 cells').waitFor();
  expect(await clipboard()).toBe('1');
});

const STOCK = 'id,item,left\n1,bolt,30\n2,nut,\n3,bolt,5\n4,washer,12\n';

test('a view leaves the job alone until it is applied, and needs no pointer', async () => {
  await openFile(page, home.write('stock.csv', STOCK));
  await pick(page, 'shop');
  await grid.focus();
  await press('ArrowDown', 'ArrowRight', 'ArrowUp', 'Enter');
  await page.getByRole('checkbox', { name: 'bolt 2' }).focus();
  await press('Space');
  await auditView(page, 'grid-filter');
  await press('Enter');
  await page.getByText('2 matching rows').waitFor();
  await press('ArrowRight', 'Enter');
  await dialog(page).waitFor();
  await press('Enter');
  await eventually(() => row(1)).toEqual(['3', 'bolt', '5']);

  await runJob(page, () => button(page, 'Import').click());
  expect(await db.value('SELECT count(*) FROM stock')).toBe('4');
  await button(page, 'Apply to job').press('Enter');
  await page.getByRole('region', { name: 'View' }).waitFor({ state: 'detached' });
  await field(page, 'Table').fill('bolts');
  await runJob(page, () => button(page, 'Import').click());
  expect(await db.rows('SELECT id FROM bolts')).toEqual([['3'], ['1']]);
});

test('the last of 1,000 columns is reached past a pinned one, and a hidden one is not copied', async () => {
  const line = (prefix) => Array.from({ length: 1000 }, (_, at) => `${prefix}${at}`).join();
  await openFile(page, home.write('wide.csv', `${line('n')}\n${line('v')}\n`));
  await heading('n2').click();
  await button(page, 'Pin').click();
  await heading('n1').click();
  await button(page, 'Hide').click();
  await page.getByRole('gridcell', { name: 'v2' }).click();
  await press('Shift+ArrowRight', 'Shift+ArrowRight', 'ControlOrMeta+C');
  await eventually(clipboard).toBe('v2\tv0\tv3');
  await press('End');
  await eventually(active).toEqual([1, 'v999']);
  const cells = await row(1);
  expect(cells[0]).toBe('v2');
  expect(cells.length).toBeLessThan(25);
  await button(page, 'Columns, 1 hidden').click();
  await auditView(page, 'grid-columns');
  await page.getByRole('checkbox', { name: 'n1', exact: true }).check();
  await button(page, 'Columns').waitFor();
});

test('a column named <script> and a value =1+1 stay text in the clipboard', async () => {
  await openFile(page, home.write('odd.csv', 'n,<script>\n-5,=1+1\n7,<script>alert(1)</script>\n'));
  await page.getByRole('gridcell').first().click();
  await press('ControlOrMeta+A', 'Shift+F10');
  await auditView(page, 'grid-menu');
  await press('Escape');
  const copies = {
    CSV: "n,<script>\n-5,'=1+1\n7,<script>alert(1)</script>",
    JSON: '[\n  {"n": -5, "<script>": "=1+1"},\n  {"n": 7, "<script>": "<script>alert(1)</script>"}\n]',
    Markdown: '| n | \\<script\\> |\n| --: | --- |\n| -5 | =1+1 |\n| 7 | \\<script\\>alert(1)\\</script\\> |',
    TSV: "n\t<script>\n-5\t'=1+1\n7\t<script>alert(1)</script>",
  };
  for (const [format, text] of Object.entries(copies)) {
    await button(page, 'Copy cells').press('Enter');
    await page.getByRole('menuitem', { name: `Copy as ${format}` }).press('Enter');
    await eventually(clipboard).toBe(text);
  }
  const pasted = await page.evaluate(async () => {
    const [item] = await navigator.clipboard.read({ unsanitized: ['text/html'] });
    const html = await (await item.getType('text/html')).text();
    return [...html.matchAll(/<td [^>]*sdnum="1033;0;@"[^>]*>([^<]*)<\/td>/g)].map(
      ([, text]) => Object.assign(document.createElement('textarea'), { innerHTML: text }).value,
    );
  });
  expect(pasted).toEqual(['n', '<script>', '-5', '=1+1', '7', '<script>alert(1)</script>']);
});

test('a nested cell opens as a tree, and bytes in hexadecimal', async () => {
  await duckdb(`COPY (SELECT {'sizes': [9007199254740993, 2], 'name': 'crate'} AS box, '\\x00\\xFFSluice'::BLOB AS seal)
    TO '${home.path('boxes.parquet')}'`);
  await openFile(page, home.path('boxes.parquet'));
  const value = page.getByRole('region', { name: 'Value', exact: true });
  await page.getByRole('gridcell').first().dblclick();
  await value.getByText('9007199254740993').waitFor();
  await auditView(page, 'grid-tree');
  await button(value, /sizes/).press('Enter');
  expect(await value.innerText()).not.toContain('9007199254740993');
  await press('Escape');
  await eventually(() => grid.evaluate((element) => element === document.activeElement)).toBe(true);
  await press('ArrowRight', 'Enter');
  expect(await value.innerText()).toMatch(/^00000000 {2}00 ff 53 6c 75 69 63 65 +··Sluice$/);
  await auditView(page, 'grid-hex');
});

test("a table's composites and arrays open as trees, and copy as the JSON that PostgreSQL makes of them", async () => {
  await db.run(String.raw`CREATE TYPE address AS (street text, "no, 2" int, tags text[]);
    CREATE TYPE person AS (name text, note text, is_in bool, homes address[], papers jsonb);
    CREATE TABLE people AS SELECT ROW('Ann "A" \ (x)', '', true,
      ARRAY[ROW('High, St', NULL, '{a,"b \"c",NULL,"NULL"}')::address, NULL], '{"a": [1]}')::person AS who`);
  await SOURCES['a table']('people');
  await page.getByRole('gridcell').first().dblclick();
  await dialog(page).getByText('"High, St"', { exact: true }).waitFor();
  await press('Escape');
  await chooseFromMenu(page, 'Copy cells', 'Copy as JSON');
  await page.getByText('Copied 1 cell as JSON').waitFor();
  expect(JSON.parse(await clipboard())).toEqual(JSON.parse(await db.value('SELECT json_agg(people) FROM people')));
});

test('an error, a finding and a rejected row each jump to their cell, even one that a filter hides', async () => {
  await db.run('CREATE TABLE gauges (id int, level smallint)');
  const lines = Array.from({ length: 3000 }, (_, at) => `${at + 1},${at === 2499 ? 70_000 : at % 9}`);
  await openFile(page, home.write('gauges.csv', `id,level\n${lines.join('\n')}\n`));
  await pick(page, 'shop');
  await button(page, 'Append').click();
  async function expectJump(link) {
    await link.click();
    await eventually(active).toEqual([2500, '70000']);
    await press('ControlOrMeta+Home');
    await eventually(active).toEqual([1, '1']);
  }

  await runJob(page, () => button(page, 'Import').click());
  await expectJump(button(job(page), 'Show row'));
  await runJob(page, () => button(page, 'Check').click());
  await expectJump(button(job(page), /row 2500: 70000/));
  await page.getByRole('gridcell').first().click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Keep this value' }).click();
  await page.getByText('1 matching row', { exact: true }).waitFor();
  await showTab(page, 'Mapping');
  await expectJump(button(page, 'row 2,500: 70000'));

  await button(page, /^Options/).click();
  await field(page, 'Rejects file').fill('gauges-rejects.csv');
  await press('Enter', 'Escape');
  await runJob(page, () => button(page, 'Import').click());
  await button(page, 'Open rejects').click();
  await expectJump(button(page, 'Show in source'));
});

test('a jump to a malformed row says that the selected row is only its neighbour', async () => {
  await openFile(page, home.write('torn.csv', 'id,level\n1,1\n2,2\n3,3,3\n4,4\n'));
  await pick(page, 'shop');
  await runJob(page, () => button(page, 'Import').click());
  await button(job(page), 'Show row').click();
  await page.getByText('Row 3 is malformed, so the grid cannot show it.').waitFor();
  expect(await row(3)).toEqual(['4', '4']);
});

test("a console's columns of one name are all in the copied JSON", async () => {
  await button(page, 'Console').click();
  await field(page, 'Statements').fill("SELECT 'x' AS a, 'y' AS a");
  await button(page, 'Run').click();
  await page.getByRole('gridcell').first().click();
  await press('ControlOrMeta+A');
  await chooseFromMenu(page, 'Copy cells', 'Copy as JSON');
  await eventually(clipboard).toBe('[\n  {"a": "x", "a_2": "y"}\n]');
});
