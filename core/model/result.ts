import type { ErrorCode, Fix } from './errors.ts';

export type Stage =
  | 'connecting'
  | 'planning'
  | 'surveying'
  | 'waiting'
  | 'checking'
  | 'copying'
  | 'merging'
  | 'indexing'
  | 'verifying'
  | 'committing'
  | 'publishing'
  | 'analyzing';

export interface Progress {
  stage: Stage;
  rows: number;
  bytes: number;
  totalRows?: number;
  totalBytes?: number;
  lanes?: number;
  /** More about the stage, such as who holds the lock that the job waits for. */
  detail?: string;
}

/** What Check found in one column, or, without a column, in whole rows. */
export interface Finding {
  column?: string;
  code: ErrorCode;
  message: string;
  count: number;
  examples: { file?: string; row: number; line?: number; value: string }[];
  fixes: Fix[];
}

export interface JobResult {
  /** Rows that reached the target; after Check, rows read. */
  rows: number;
  read: number;
  inserted?: number;
  updated?: number;
  skipped?: number;
  filtered?: number;
  rejected?: number;
  rejectsFile?: string;
  /** Per column, how many values an accepted loss changed. */
  changed?: Record<string, number>;
  /** Inferred columns that a late value widened. */
  widened?: { column: string; from: string; to: string }[];
  verified?: boolean;
  check?: { findings: Finding[]; untested: string[] };
  table?: string;
  files?: { url: string; rows: number; bytes: number }[];
  bytes?: number;
  lanes?: number;
  engine?: string;
  seconds?: number;
  notes?: string[];
}
