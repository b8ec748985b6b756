import { defineConfig } from 'vitest/config';

// Test processes are forked from this path. See test/emulate-native.sh.
if (process.env.SLUICE_NODE) process.execPath = process.env.SLUICE_NODE;

const shared = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  setupFiles: 'test/support/setup.ts',
  runner: 'test/support/runner.ts',
};
const POSTGRES = 'test/support/global-postgres.ts';
const PROGRAMS = 'test/support/global-programs.ts';

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { ...shared, name: 'unit', include: ['test/unit/**/*.test.ts'] } },
      {
        test: {
          ...shared,
          globalSetup: [POSTGRES, PROGRAMS],
          name: 'integration',
          include: ['test/integration/**/*.test.ts'],
        },
      },
      {
        test: {
          ...shared,
          globalSetup: [POSTGRES, PROGRAMS, 'test/support/global-renderer.ts'],
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
        },
      },
      {
        test: {
          ...shared,
          globalSetup: POSTGRES,
          name: 'package',
          include: ['test/package/*.test.ts'],
          hookTimeout: 600_000,
          // npm needs its own settings to reach the registry.
          provide: { shellVariables: { ...process.env } },
        },
      },
      { test: { ...shared, name: 'electron', include: ['test/electron/*.test.ts'] } },
    ],
  },
});
