import { defineConfig } from 'vitest/config';
import { NODE_COMPILE_CACHE } from './test/support/environment.ts';

// Test processes are forked from this path. See test/emulate-native.sh.
if (process.env.SLUICE_NODE) process.execPath = process.env.SLUICE_NODE;

const shared = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  env: { AWS_EC2_METADATA_DISABLED: 'true', SLUICE_KEYCHAIN: 'none', NODE_COMPILE_CACHE },
};
const POSTGRES = 'test/support/global-postgres.ts';

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { ...shared, name: 'unit', include: ['test/unit/**/*.test.ts'] } },
      { test: { ...shared, globalSetup: POSTGRES, name: 'integration', include: ['test/integration/**/*.test.ts'] } },
      {
        test: {
          ...shared,
          globalSetup: [POSTGRES, 'test/support/global-renderer.ts'],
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
        },
      },
      { test: { ...shared, name: 'electron', include: ['test/electron/*.test.ts'] } },
    ],
  },
});
