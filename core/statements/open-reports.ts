import type { TranscriptEntry } from '../model/job-record.ts';
import type { ReportRewriter } from '../postgres/transfer-context.ts';

/** The reports of a session's statements whose transaction has not ended. Each is written again once it has. */
export class OpenReports {
  /** By path, since a later report takes the place of an earlier one. A statement that is running has no entry yet. */
  private readonly open = new Map<string, { rewrite: ReportRewriter; entry?: TranscriptEntry }>();

  /** Without `rewrite`, the report at `path` is final. */
  note(path: string, rewrite: ReportRewriter | undefined): void {
    if (rewrite) this.open.set(path, { rewrite });
    else this.open.delete(path);
  }

  /** To be called as each statement ends, with its entry unless it has failed. */
  async settle(latest?: TranscriptEntry): Promise<void> {
    for (const [path, report] of this.open) {
      report.entry ??= latest;
      const fate = report.entry ? report.entry.uncommitted : 'rolledBack';
      if (fate === 'pending') continue;
      this.open.delete(path);
      await report.rewrite(fate);
    }
  }
}
