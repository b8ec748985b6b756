import { describe, expect, test } from 'vitest';
import { spellAdvice } from '../../../core/model/advice.ts';
import { asFlag, spellFixes } from '../../../core/model/option-spelling.ts';
import { numberedLines } from '../../support/import.ts';
import { readText } from '../../support/text-file.ts';
import { textBench } from '../../support/text-import.ts';
import { workbook } from '../../support/workbook.ts';

const { database, run } = await textBench();
const given = (dialect) => ({ source: { dialect } });
const notesOf = ({ notes = [] }) => notes.map((note) => spellAdvice(note, asFlag)).join('\n');
const fixesOf = ({ details }) => spellFixes(details.fixes, asFlag);
const texts = (rows) => rows.map((row) => Object.values(row).map((cell) => (cell === null ? null : String(cell))));
const columnsOf = (table) =>
  database.value(
    `SELECT string_agg(attname || ' ' || atttypid::regtype, ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0`,
    [table],
  );

describe('a last row of totals', () => {
  const SALES = 'id,item,amount\n1,pen,4.50\n2,ink,6.50\n';

  test.each([
    ['csv', `${SALES},,11.00\n`],
    ['csv', `${SALES}Total,,11.00`],
    [
      'xlsx',
      workbook({
        Sales: [
          ['id', 'item', 'amount'],
          [1, 'pen', 4.5],
          [2, 'ink', 6.5],
          [null, null, 11],
        ],
      }),
    ],
  ])('stops a load of %s, and each of the two ways works', async (extension, content) => {
    const stopped = await run(extension, content, 'id int, item text, amount numeric');
    expect(stopped).toMatchObject({ outcome: { code: 'ambiguous', details: { line: 4 } }, rows: [] });
    expect(fixesOf(stopped.outcome)).toBe('--skip-footer 1 or --skip-footer 0');
    const skipped = await run(extension, content, undefined, given({ skipFooter: 1 }));
    expect(await database.value(`SELECT sum(amount) = 11 AND sum(id) = 3 FROM ${skipped.table}`)).toBe('t');
    expect(notesOf(skipped.outcome)).toMatch(/Skipped 1 line of footer: .*11/);
    expect((await run(extension, content, undefined, given({ skipFooter: 0 }))).rows).toHaveLength(3);
  });

  test.each([
    ['Total', 'id int, item text, amount numeric'],
    ['', undefined],
  ])('is found far beyond the sample, labelled "%s"', async (label, columns) => {
    const lines = numberedLines(60_000, (id) => `${id},item number ${id},${id % 2 ? '2.35' : '-1.10'}`);
    const { outcome, rows } = await run('csv', `id,item,amount\n${lines}\n${label},,37500.00\n`, columns);
    expect({ outcome, rows }).toMatchObject({ outcome: { code: 'ambiguous', details: { line: 60_002 } }, rows: [] });
  });

  test.each([
    ['a,n\nx,1\ny,2\nTotal,3\n', 1],
    ['a,n\nx,5\nTOTAL,5\n\n\n', 1],
    ['a,n\nx,1\ny,2\n,3\n', 1],
    ['a;n\nx;1.200,50\ny;900\nSumme;2.100,50\n', 1],
    ['a,n\nx,"$1,234.50"\ny,(45.00)\n,"$1,189.50"\n', 1],
    ['a,b,n\nx,p,5.00\ny,q,-5.00\n,,0.00\n', 1],
    ['a,b,n\nx,p,0.33\ny,q,0.33\nz,r,0.33\n,,1.00\n', 1],
    ['a,n\nx,10\ny,25\nTotal for March,35\n', 1],
    ['a,n\nx,10\nSubtotal,10\ny,25\nSubtotal,25\nGrand Total,35\n', 1],
    ['a,n\nx,10.5\ny,20.25\nTotal,31\n', 1],
    ['a,n\nx,4\ny,7\nTotal,11\nAverage,5.5\nPrinted,2024-01-05\n', 3],
    ['a,n\nw,1.5\n,2\nx,4\ny,7\n,14.5\n', 1],
    [`a,in,out\nx,,5.25\ny,,1.50\n${'z,-,\n'.repeat(5)}${'z,1,\n'.repeat(150)},,6.75\n`, 1],
    ['a,n,share\nx,10,25%\ny,30,75%\n,40,100%\n', 1],
    ['id,item,n\n1,pen,4.50\n2,ink,6.50\n-,-,11.00\n', 1],
    ['a,b,n\nx,p,4.50\ny,q,6.50\nTotal,,11.00\nVAT,,2.20\n', 2],
    ['a,b,n\nx,p,4.50\ny,q,6.50\nSubtotal,,11.00\nVAT,,2.20\nTotal,,13.20\n', 3],
    ['a,n,m\nx,1,10\ny,2,20\n,3,30\n', 1],
    ['n,a\n4.50,x\n6.50,y\n11.00,\n', 1],
    ['a,n\nx,10.25\ny,7.10\nz,3.02\nEverything,20.37\n', 1],
    ['a,n\nx,1\ny,2\n,\nTotal,3\n\nPrinted on Monday,\nPage one\n', 4],
  ])('is seen in %j', async (content, lines) => {
    const error = await readText('a.csv', content).catch((thrown) => thrown);
    expect(fixesOf(error)).toBe(`--skip-footer ${lines} or --skip-footer 0`);
  });

  test.each([
    'n\n1\n2\n3\n',
    'id,n\n1,10\n2,20\n3,30\n',
    'id,name\n1,a\n2,b\n3,\n',
    'id,name,pay\n1,a,10.50\n2,b,20.25\n3,c,30.75\n',
    'id,name,n\n1,a,1\n2,b,2\n3,,3\n',
    'n\n1\n1\n2\n4\n8\n',
    'a,b,n\nx,p,4.50\ny,q,6.50\n,,12.00\n',
    'n\n1024\n1024\n2048\n4096\n8192\n',
    'name,id,n\na,1,7\nb,2,9\n,3,4\n',
    'id,film,year\n1,Up,2009\n2,It,2017\n3,Total Recall,1990\n',
    'id,name,calls\n1,abs,5\n2,len,7\n3,max,2\n4,sum,\n',
    'a,b,n\nx,p,1\ny,q,4\nSubtotal,,5\nz,r,9\n',
    'firm,n\nShell,10\nBP,20\nTotal,17\n',
    'film,year\nAlien,1979\nHeat,1995\nTotal Recall,1990\n',
    'year,sex,n\n2023,f,1\n2023,Total,1\n2024,f,2\n2024,Total,2\n',
  ])('is not seen by chance in %j', async (content) => {
    expect((await readText('a.csv', content)).rows).toHaveLength(content.trim().split('\n').length - 1);
  });

  test('is seen in a formula that adds up its column', async () => {
    const rows = [
      ['a', 'n'],
      ['x', 1],
      ['y', 2],
      ['Q1', { xml: '<f>SUM(B2:B3)</f><v>3</v>' }],
    ];
    await expect(readText('a.xlsx', workbook({ S: rows }))).rejects.toThrow('a formula');
  });

  test('is not uncovered by a shorter footer without a word', async () => {
    const content = `${SALES},,11.00\nThe end\n`;
    const error = await readText('a.csv', content, { skipFooter: 1 }).catch((thrown) => thrown);
    expect(fixesOf(error)).toBe('--skip-footer 2 or --keep-totals');
    expect((await readText('a.csv', content, { skipFooter: 1, keepTotals: true })).rows).toHaveLength(3);
  });
});

describe('a footer', () => {
  test.each(['\n', '\r\n', '\r'])(
    'is dropped before it is parsed, in any chunks, with the line end %j',
    async (end) => {
      const bytes = Buffer.from(['a,b', '1,x', '2,y', '', '"unclosed, and', 'more', '', ''].join(end));
      for (const size of [1, 3, 7, 100]) {
        const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
          bytes.subarray(at * size, (at + 1) * size),
        );
        expect((await readText('a.csv', chunks, { skipFooter: 2 })).rows).toEqual([
          ['1', 'x'],
          ['2', 'y'],
        ]);
      }
    },
  );

  test('is offered for malformed last lines, and dropped from each file', async () => {
    const content = 'a,b\n1,x\n5,y\n\nPrinted today\nPage 1\n';
    expect(fixesOf((await run('csv', content)).outcome)).toBe('--skip-footer 2');
    expect((await run('csv', [content, content], undefined, given({ skipFooter: 2 }))).rows).toHaveLength(4);
  });
});

describe("a program's printout", () => {
  test.each([
    ['sqlcmd', 'id,name\r\n--,----\r\n1,Ann\r\n2,NULL B\r\n\r\n(2 rows affected)\r\n'],
    ['sqlcmd, padded', 'id  ,name    \n----,--------\n   1,Ann     \n   2,NULL B  \n\n(2 rows affected)\n'],
    ['sqlcmd, with spaces', 'id   name    \n---- --------\n   1 Ann     \n   2 NULL B  \n\n(2 rows affected)\n'],
    ['psql', 'id|name\n1|Ann\n2|NULL B\n(2 rows)\n'],
    ['psql, aligned', ' id |  name  \n----+--------\n  1 | Ann\n  2 | NULL B\n(2 rows)\n\n'],
  ])('of %s is loaded, and its count is checked', async (_, content) => {
    const { outcome, rows, table } = await run('txt', content);
    expect(texts(rows)).toEqual([
      ['1', 'Ann'],
      ['2', 'NULL B'],
    ]);
    expect(await columnsOf(table)).toBe('id bigint, name text');
    expect(notesOf(outcome)).toContain('(2 rows');
    const short = await run('txt', content.replace('(2 ', '(3 '));
    expect(short).toMatchObject({ outcome: { code: 'corrupt_file', message: /has 2 rows/ }, rows: [] });
  });

  test('of sqlcmd without padding is split at its spaces', async () => {
    const { rows } = await readText('a.txt', 'id name\n-- ----\n1 Ann\n\n(1 rows affected)\n');
    expect(rows).toEqual([['1', 'Ann']]);
  });

  test('keeps the NULLs at the end of one column, and dashes that are values', async () => {
    expect((await readText('a.csv', 'n\n1\n\n(2 rows)\n')).rows).toEqual([['1'], [null]]);
    expect((await readText('a.csv', 'n\r\n-\r\n1\r\n\r\n(1 row affected)\r\n')).rows).toEqual([['1']]);
    expect((await readText('a.csv', 'a,b\n-,-\n1,2\n')).rows).toHaveLength(2);
    expect((await readText('a.csv', '"note"\n---\nx\n')).rows).toEqual([['---'], ['x']]);
  });

  test('is counted in a large file', async () => {
    const content = `id,name\n--,----\n${numberedLines(50_000, (id) => `${id},name of ${id}`)}\n\n(50000 rows affected)\n`;
    expect((await run('csv', content)).outcome).toMatchObject({ rows: 50_000 });
  });
});

describe('a header of several rows', () => {
  const YEARS = '2023_q1 bigint, 2023_q2 bigint, 2024_q1 bigint, 2024_q2 bigint';

  test('is offered where a table refuses its second row', async () => {
    const { outcome } = await run('csv', 'at,temp\ns,°C\n0,20.5\n', 'at int, temp numeric');
    expect(fixesOf(outcome)).toContain('--header-rows 2');
  });

  test.each([
    ['csv', 'time,temp\ns,°C\n0,20.5\n1,21.5\n', 'time_s bigint, temp_°C numeric'],
    ['csv', ',2023,,2024,\nregion,q1,q2,q1,q2\nn,1,2,3,4\ns,5,6,7,8\n', `region text, ${YEARS}`],
    [
      'csv',
      'Report\n\n,In,,Out,\nregion,a,b,a,b\nn,1,2,3,4\ns,5,6,7,8\n',
      'region text, In_a bigint, In_b bigint, Out_a bigint, Out_b bigint',
    ],
    [
      'xlsx',
      workbook({
        S: [
          [null, 2023, null, 2024],
          ['region', 'q1', 'q2', 'q1', 'q2'],
          ['n', 1, 2, 3, 4],
          ['s', 5, 6, 7, 8],
        ],
      }),
      `region text, ${YEARS}`,
    ],
  ])('is said, and joined into names on request (%#)', async (extension, content, columns) => {
    expect(notesOf((await run(extension, content)).outcome)).toContain('--header-rows 2');
    const { rows, table, outcome } = await run(extension, content, undefined, given({ headerRows: 2 }));
    expect([await columnsOf(table), rows.length]).toEqual([columns, 2]);
    expect(notesOf(outcome)).not.toContain('--header-rows');
  });
});

describe('a Ctrl-Z', () => {
  test.each([
    ['dat', 'id name\r\n007ab\r\n010cd\r\n\x1a', { widths: [3, 4] }],
    ['dat', 'id name\n007ab\n010cd\nend\n\x1a\x1a\x1a', { widths: [3, 4], skipFooter: 1 }],
    ['csv', 'id,name\r\n007,ab\r\n010,cd\r\n\x1a', {}],
  ])('after the last line of %s %j is no row', async (extension, content, dialect) => {
    const { rows, outcome } = await run(extension, content, undefined, given(dialect));
    expect(texts(rows).join(' ')).toBe('007,ab 010,cd');
    expect(notesOf(outcome)).toContain('Ctrl-Z');
  });

  test('anywhere else is data', async () => {
    const { rows } = await run('csv', 'name\na\n\x1a\nb\x1a', undefined, given({ header: true }));
    expect(texts(rows).flat().sort()).toEqual(['\x1a', 'a', 'b\x1a']);
  });
});

describe('fixed widths', () => {
  test('count characters, remove the padding and keep leading zeros', async () => {
    const content = 'id name qty  \r\n007Zoë     12\r\n010日本😀  00300\r\n011,"a"\r\n';
    const { rows } = await run('dat', content, undefined, given({ widths: [3, 5, 5] }));
    expect(texts(rows)).toEqual([
      ['007', 'Zoë', '12'],
      ['010', '日本😀', '00300'],
      ['011', ',"a"', null],
    ]);
  });

  test('stop at text beyond the last', async () => {
    const { outcome } = await run('txt', '001ab\n002cd  \n003efg\n', undefined, given({ widths: [3, 2] }));
    expect(outcome).toMatchObject({ code: 'malformed_row', details: { line: 3 } });
  });

  test.each([
    ['id  name   qty\n001 Ann      5\n002 Bo B   120\n', '4,6,4'],
    ['001ALPHA00012\n002BETA 00345\n', '3,5,5'],
  ])('are proposed for %j', async (content, widths) => {
    expect(notesOf(await readText('a.txt', content))).toContain(`--widths ${widths}`);
  });
});
