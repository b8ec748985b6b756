import { expect, test, vi } from 'vitest';
import { accountName, defaultUser } from '../../core/stores/account.ts';

vi.mock('node:os', async (original) => ({
  ...(await original()),
  userInfo() {
    throw new Error('uv_os_get_passwd returned ENOENT');
  },
}));

test('an account without a name is asked to name the user of a login', () => {
  expect(accountName()).toBeUndefined();
  expect(defaultUser).toThrow('The connection names no user');
});
