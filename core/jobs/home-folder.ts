import { type Connection, type Secrets, withConnectionRenamed } from '../model/connection.ts';
import type { TaskSetup } from '../model/context.ts';
import { SavedConnections } from '../profiles/connections.ts';
import { sluiceHome } from '../profiles/home.ts';
import { readSettings, updateSettings } from '../profiles/settings.ts';
import { History } from './history.ts';
import { renameConnectionInSavedJobs } from './job-files.ts';

/** All that the host keeps in its home folder. */
export class HomeFolder {
  readonly path: string;
  readonly connections: SavedConnections;
  readonly history: History;

  constructor(path = sluiceHome()) {
    this.path = path;
    this.connections = new SavedConnections(path);
    this.history = new History(path);
  }

  /** The saved jobs and the settings that name a connection follow it when it is renamed. */
  async saveConnection(connection: Connection, secrets: Secrets, replaces?: string): Promise<Connection[]> {
    const connections = await this.connections.save(connection, secrets, replaces);
    if (replaces === undefined || replaces === connection.name) return connections;
    await renameConnectionInSavedJobs(this.path, replaces, connection.name);
    await updateSettings(this.path, withConnectionRenamed(await readSettings(this.path), replaces, connection.name));
    return connections;
  }

  /** Read afresh for each task, since another Sluice may have changed the settings. */
  async taskSetup(): Promise<TaskSetup> {
    const [{ resources = {} }, access] = await Promise.all([readSettings(this.path), this.connections.access()]);
    return { home: this.path, resources, access };
  }
}
