import { runJob } from '../../core/transfer/run.ts';

/**
 * Gives a function that imports files in the test's own process:
 * `load(path, 'table', { source: { dialect }, target: { mode }, mapping, verify, context })`.
 */
export function importer(database, newContext) {
  return (locations, table, { source = {}, target = {}, context = {}, ...job } = {}) =>
    runJob(
      {
        version: 1,
        source: { kind: 'files', locations: [locations].flat(), ...source },
        target: { kind: 'table', db: database.url, table, ...target },
        ...job,
      },
      newContext(context),
    );
}

/** Gives a function that writes its arguments as the lines of a new CSV file. */
export function csvWriter(folder) {
  let files = 0;
  return (...lines) => folder.write(`${++files}.csv`, `${lines.join('\n')}\n`);
}

/** The lines for the numbers from 1 to `count`. */
export function numberedLines(count, line) {
  return Array.from({ length: count }, (_, index) => line(index + 1)).join('\n');
}
