import type { LogLine } from '../model/job-record.ts';
import type { StudioEvent } from './contract.ts';

const LOG_BATCH_MILLISECONDS = 100;

/** What the core tells its windows. Log lines go in batches, but never later than the event that followed them. */
export class Events {
  private readonly listeners = new Set<(event: StudioEvent) => void>();
  private readonly lines: LogLine[] = [];

  listen(listener: (event: StudioEvent) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  log(line: LogLine): void {
    if (this.lines.push(line) === 1) setTimeout(() => this.flush(), LOG_BATCH_MILLISECONDS).unref();
  }

  emit(event: StudioEvent): void {
    this.flush();
    for (const listener of this.listeners) listener(event);
  }

  private flush(): void {
    if (this.lines.length > 0) this.emit({ kind: 'log', lines: this.lines.splice(0) });
  }
}
