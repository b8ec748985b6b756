import { messageOf, SluiceError } from '../model/errors.ts';

export interface Keychain {
  /** False when there is no system keychain, so that secrets last only as long as this process. */
  readonly lasting: boolean;
  get(account: string): Promise<string | undefined>;
  set(account: string, value: string): Promise<void>;
  delete(account: string): Promise<void>;
}

function memoryKeychain(): Keychain {
  const values = new Map<string, string>();
  return {
    lasting: false,
    get: async (account) => values.get(account),
    set: async (account, value) => void values.set(account, value),
    delete: async (account) => void values.delete(account),
  };
}

function refused(error: unknown): never {
  throw new SluiceError(
    'access_denied',
    `The system keychain refused: ${messageOf(error)}`,
    'Unlock the keychain, or set SLUICE_KEYCHAIN=none to do without it.',
  );
}

async function systemKeychain(): Promise<Keychain> {
  const { AsyncEntry } = await import('@napi-rs/keyring');
  // Left to itself the library falls back to the kernel's keyring, which forgets at logout.
  const entry = (account: string): InstanceType<typeof AsyncEntry> =>
    new AsyncEntry('Sluice', account, { linux: { store: 'secret-service' } });
  await entry('probe').getSecret();
  return {
    lasting: true,
    async get(account) {
      const bytes = await entry(account).getSecret().catch(refused);
      return bytes ? Buffer.from(bytes).toString() : undefined;
    },
    // As bytes: Windows would store text as UTF-16, which halves what an entry holds.
    set: (account, value) => entry(account).setSecret(Buffer.from(value)).catch(refused),
    delete: async (account) => void (await entry(account).deleteCredential().catch(refused)),
  };
}

export async function openKeychain(): Promise<Keychain> {
  return process.env.SLUICE_KEYCHAIN === 'none' ? memoryKeychain() : systemKeychain().catch(memoryKeychain);
}
