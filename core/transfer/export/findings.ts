import type { ErrorReport } from '../../model/errors.ts';
import type { Finding, JobResult } from '../../model/result.ts';

const EXAMPLES = 5;

/** What Check has found so far, by column and kind. */
export class Findings {
  private readonly found = new Map<string, Finding>();

  /** `report` is called only for the few faults that become examples. */
  add(column: string | undefined, kind: string, message: string, report: () => ErrorReport): void {
    const key = `${kind} ${column}`;
    const finding = this.found.get(key);
    if (finding && finding.count++ >= EXAMPLES) return;
    const { code, details: { file, row = 0, line, value = '', fixes = [] } = {} } = report();
    const example = { file, row, line, value };
    if (finding) finding.examples.push(example);
    else this.found.set(key, { column, code, message, count: 1, examples: [example], fixes });
  }

  result(rows: number): JobResult {
    return { rows, read: rows, check: { findings: [...this.found.values()], untested: [] } };
  }
}
