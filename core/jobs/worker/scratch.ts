import { mkdir, rm } from 'node:fs/promises';
import { codeOf, messageOf, SluiceError } from '../../model/errors.ts';
import { recordLeftover } from '../../stores/journal.ts';

/**
 * The worker's temporary folder, which is also its TMPDIR. The worker removes it, or the host does if the worker is
 * killed, or, if both are, whoever next sweeps the journal.
 */
export class Scratch {
  readonly root: string;
  private created: Promise<() => Promise<void>> | undefined;

  constructor(root: string) {
    this.root = root;
  }

  async ensure(home: string): Promise<void> {
    this.created ??= this.create(home);
    await this.created;
  }

  async remove(): Promise<void> {
    const forget = await this.created;
    await rm(this.root, { recursive: true, force: true });
    await forget?.();
  }

  private async create(home: string): Promise<() => Promise<void>> {
    await mkdir(this.root, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
      const code = codeOf(error) === 'ENOSPC' ? 'disk_full' : 'access_denied';
      const message = `Sluice cannot make its temporary folder: ${messageOf(error)}`;
      throw new SluiceError(
        code,
        message,
        'Set TMPDIR, or TEMP on Windows, to a folder that has room and can be written.',
      );
    });
    return recordLeftover({ kind: 'path', path: this.root }, { home, log: () => {} });
  }
}
