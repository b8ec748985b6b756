import { hasSecret } from '../model/address.ts';
import { SluiceError } from '../model/errors.ts';
import type { Settings } from '../model/settings.ts';
import { SavedConnections } from '../profiles/connections.ts';
import { sluiceHome } from '../profiles/home.ts';
import { readSettings, updateSettings } from '../profiles/settings.ts';
import { History } from './history.ts';
import type { Surroundings } from './protocol.ts';

/** All that the host keeps in its home folder. */
export class Profile {
  readonly home: string;
  readonly connections: SavedConnections;
  readonly history: History;

  constructor(home = sluiceHome()) {
    this.home = home;
    this.connections = new SavedConnections(home);
    this.history = new History(home);
  }

  /** Settings are stored in clear text, so no URL's secret gets into them. */
  async updateSettings(changes: Settings): Promise<Settings> {
    if (hasSecret(changes.resources?.engine ?? '')) {
      throw new SluiceError(
        'invalid_option',
        'A setting cannot hold a password.',
        'Save the connection, and give its name.',
      );
    }
    const recent = changes.recent?.filter((location) => !hasSecret(location));
    return updateSettings(this.home, { ...changes, ...(recent && { recent }) });
  }

  /** Read afresh for each task, since another Sluice may have changed the settings. */
  async surroundings(): Promise<Surroundings> {
    const [{ resources = {} }, access] = await Promise.all([readSettings(this.home), this.connections.access()]);
    return { home: this.home, resources, access };
  }
}
