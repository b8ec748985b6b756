import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll } from 'vitest';

/** A folder that is removed after the test file. Call it at the top level. */
export function freshFolder() {
  const root = mkdtempSync(join(tmpdir(), 'sluice-test-'));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  return {
    root,
    path: (name) => join(root, name),
    write(name, content) {
      const path = join(root, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
      return path;
    },
  };
}
