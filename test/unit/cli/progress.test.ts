import { expect, test } from 'vitest';
import { describeProgress } from '../../../core/cli/progress-bar.ts';

test.each([
  [{ stage: 'planning', rows: 0, bytes: 0 }, 'planning'],
  [{ stage: 'copying', rows: 1, bytes: 0 }, 'copying · 1 row · 0 rows/s'],
  [
    { stage: 'copying', rows: 25_000, bytes: 2e6, totalRows: 100_000 },
    'copying █████░░░░░░░░░░░░░░░ 25% · 25,000 rows · 2 MB · 2,500 rows/s · 30s left',
  ],
  [
    { stage: 'indexing', rows: 20, bytes: 300, totalBytes: 200 },
    'indexing ████████████████████ 100% · 20 rows · 300 B · 2 rows/s',
  ],
  [{ stage: 'waiting', rows: 0, bytes: 0, detail: 'for \x1b[2Jpsql' }, 'waiting · for \\u001b[2Jpsql'],
])('ten seconds in, %j reads as one line', (progress, line) => {
  expect(describeProgress(progress, 10_000)).toBe(line);
});
