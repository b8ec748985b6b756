import { afterEach, expect, test, vi } from 'vitest';
import { HomeFolder } from '../../core/jobs/home-folder.ts';
import { userFile } from '../../core/postgres/address.ts';
import { compileCacheFolder } from '../../core/profiles/home.ts';
import { localPathOf } from '../../core/stores/local-path.ts';

/** As for a user that is only a number, without HOME. */
vi.mock('node:os', async (original) => {
  const unknown = () => {
    throw new Error('uv_os_homedir returned ENOENT');
  };
  return { ...(await original()), homedir: unknown, userInfo: unknown };
});
afterEach(() => void vi.unstubAllEnvs());

test.skipIf(process.platform === 'win32')(
  'a user without a home folder is told of SLUICE_HOME, and needs no more',
  () => {
    vi.stubEnv('NODE_COMPILE_CACHE', '');
    expect(compileCacheFolder()).toBeUndefined();
    expect(() => new HomeFolder()).toThrow(expect.objectContaining({ hint: expect.stringContaining('SLUICE_HOME') }));
    vi.stubEnv('SLUICE_HOME', '/data/sluice');
    expect(new HomeFolder().path).toBe('/data/sluice');
    expect(userFile('.pgpass', 'pgpass.conf')).toBeUndefined();
    expect(() => localPathOf('~/a.csv')).toThrow('no home folder');
  },
);
