import { TestRunner } from 'vitest';

/** Innermost and latest first, as Vitest would. A hook may fail for want of the `beforeAll` that it undoes. */
async function cleanUp(suite) {
  for (const task of suite.tasks) if (task.type === 'suite') await cleanUp(task);
  const hooks = TestRunner.getSuiteHooks(suite)?.afterAll.splice(0) ?? [];
  for (const hook of hooks.reverse()) await Promise.try(hook, {}, suite).catch(() => {});
}

/**
 * Test files start their servers as they load. Vitest runs no `afterAll` of a suite that it skips, as `-t` may have it
 * do, or of a file that failed to load, so those servers would outlive the run.
 */
export default class CleaningRunner extends TestRunner {
  override async onBeforeRunSuite(suite) {
    await super.onBeforeRunSuite(suite);
    if (suite.mode === 'skip' || suite.result?.state === 'fail') await cleanUp(suite);
  }
}
