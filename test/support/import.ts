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
