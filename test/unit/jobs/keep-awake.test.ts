import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { delimiter } from 'node:path';
import { expect, test, vi } from 'vitest';
import { keepingAwake } from '../../../core/jobs/keep-awake.ts';
import { freshFolder } from '../../support/folder.ts';

const folder = freshFolder();
const state = folder.path('state');

test.skipIf(process.platform === 'win32')(
  'a long job holds off sleep until it ends, and a short one does not ask',
  async () => {
    const standIn = `#!/bin/sh\necho held >> '${state}'; cat; echo released >> '${state}'`;
    for (const name of ['caffeinate', 'systemd-inhibit']) chmodSync(folder.write(name, standIn), 0o755);
    vi.stubEnv('PATH', folder.root + delimiter + process.env.PATH);
    const read = () => existsSync(state) && readFileSync(state, 'utf8');

    vi.useFakeTimers();
    const job = Promise.withResolvers();
    await keepingAwake(Promise.resolve());
    const running = keepingAwake(job.promise);
    vi.runAllTimers().useRealTimers();

    await expect.poll(read, { timeout: 30_000 }).toBe('held\n');
    job.resolve('result');
    expect(await running).toBe('result');
    await expect.poll(read, { timeout: 30_000 }).toBe('held\nreleased\n');
  },
);
