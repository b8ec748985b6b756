import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Shared by every process of a test run. Each would otherwise compile the sources anew, into its own fresh home. */
export const NODE_COMPILE_CACHE = join(tmpdir(), `sluice-test-compile-cache-${process.getuid?.()}`);

const inherited = Object.entries(process.env).filter(([name]) => !/^(PG|AWS_|AIRFLOW_)/.test(name));

/** For a process that a test starts: none of the developer's credentials. */
export function environment(own) {
  return {
    ...Object.fromEntries(inherited),
    AWS_EC2_METADATA_DISABLED: 'true',
    SLUICE_KEYCHAIN: 'none',
    NODE_COMPILE_CACHE,
    ...own,
  };
}
