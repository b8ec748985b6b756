import type { JobCommand } from '../job-commands.ts';

/**
 * Everything that a worker can be asked to do. Each entry loads its code and gives a function of the task's parameters
 * and its context. One that is a generator hands the host its items as they come.
 */
export const TASKS = {
  job: async () => (await import('./job-task.ts')).job,
  currentColumns: async () => (await import('../../transfer/saving.ts')).currentColumns,
  sourceFacts: async () => (await import('../../transfer/saving.ts')).sourceFacts,
  sourceTables: async () => (await import('../../transfer/tables/survey.ts')).sourceTables,
  plannedDefinitions: async () => (await import('../../transfer/tables/survey.ts')).plannedDefinitions,
  sourceMasks: async () => (await import('../../transfer/masks.ts')).sourceMasks,
  markFiles: async () => (await import('../../transfer/file-marks.ts')).markFiles,
  cursor: async () => (await import('../../transfer/cursor.ts')).cursorOfJob,
  statements: async () => (await import('./statement-tasks.ts')).statements,
  console: async () => (await import('./statement-tasks.ts')).consoleStatements,
  consoleEnding: async () => (await import('./statement-tasks.ts')).consoleEnding,
  preview: async () => (await import('./source-tasks.ts')).preview,
  inspect: async () => (await import('./source-tasks.ts')).inspect,
  openView: async () => (await import('./view-tasks.ts')).openView,
  askView: async () => (await import('./view-tasks.ts')).askView,
  tryReadings: async () => (await import('./source-tasks.ts')).readingTrials,
  explain: async () => (await import('./source-tasks.ts')).explanation,
  list: async () => (await import('../../stores/browse.ts')).browseStore,
  listAll: async () => (await import('../../stores/browse.ts')).listAll,
  match: async () => (await import('./store-tasks.ts')).match,
  storeChoice: async () => (await import('../../stores/browse.ts')).storeChoice,
  icebergTable: async () => (await import('../../sinks/iceberg/sink.ts')).describeTable,
  previewOverwrite: async () => (await import('../../transfer/tables/export.ts')).previewOverwrite,
  fileTypes: async () => (await import('./source-tasks.ts')).fileTypes,
  sweep: async () => (await import('./store-tasks.ts')).sweep,
  objects: async () => (await import('./database-tasks.ts')).objects,
  facts: async () => (await import('./database-tasks.ts')).facts,
  relation: async () => (await import('./database-tasks.ts')).relation,
  loadedFiles: async () => (await import('../../sinks/postgres/loaded-files.ts')).listLoadedFiles,
  forgetFiles: async () => (await import('../../sinks/postgres/loaded-files.ts')).forgetLoadedFiles,
  databasePreview: async () => (await import('./database-tasks.ts')).databasePreview,
  testConnection: async () => (await import('./database-tasks.ts')).testConnection,
  warm: async () => (await import('./engine-tasks.ts')).warm,
  engineName: async () => (await import('./engine-tasks.ts')).engineName,
  engineVersion: async () => (await import('./engine-tasks.ts')).engineVersion,
};

/** The code that each command is going to need. A worker loads it while the host is still reading its arguments. */
export const PRELOADS: Record<JobCommand, () => Promise<unknown>[]> = {
  import: () => [TASKS.job(), import('../../sources/files/source.ts'), import('../../sinks/postgres/sink.ts')],
  export: () => [TASKS.job(), import('../../sinks/files/sink.ts'), import('../../sources/postgres/source.ts')],
  convert: () => [TASKS.job(), import('../../sources/files/source.ts'), import('../../sinks/files/sink.ts')],
  copy: () => [TASKS.job(), import('../../sinks/postgres/sink.ts')],
  run: () => [TASKS.job()],
  query: () => [TASKS.preview(), import('../../sources/query/query-source.ts')],
  inspect: () => [TASKS.inspect(), import('../../sources/files/source.ts')],
  ls: () => [TASKS.listAll()],
  sql: () => [TASKS.statements()],
};
