import type { Progress } from '../../core/model/result.ts';
import { shareDone } from '../../core/model/result.ts';

export interface Sample {
  /** Milliseconds since 1970. */
  at: number;
  rows: number;
  share?: number;
}

const SPACING_MS = 400;
const MOST_SAMPLES = 120;
const RECENT = 10;

/** A long job keeps every other sample whenever the list fills. One that starts a pass over begins a new list. */
export function withSample(samples: Sample[], progress: Progress, at: number): Sample[] {
  const sample = { at, rows: progress.rows, share: shareDone(progress) };
  const last = samples.at(-1);
  if (!last || last.rows === 0 || sample.rows < last.rows) return [sample];
  if (at - last.at < SPACING_MS) return samples;
  return [...(samples.length < MOST_SAMPLES ? samples : samples.filter((_, index) => index % 2 === 0)), sample];
}

function rateBetween(from: Sample, to: Sample): number {
  return ((to.rows - from.rows) * 1000) / (to.at - from.at);
}

export function rates(samples: Sample[]): { at: number; rate: number }[] {
  return samples.slice(1).map((sample, index) => ({ at: sample.at, rate: rateBetween(samples[index]!, sample) }));
}

/** Rows a second and the time left, going by the last few seconds. */
export function pace(samples: Sample[]): { rate?: number; millisecondsLeft?: number } {
  const from = samples.at(-RECENT) ?? samples[0];
  const to = samples.at(-1);
  if (!from || !to || from === to) return {};
  const gained = (to.share ?? 0) - (from.share ?? 0);
  return {
    rate: rateBetween(from, to),
    millisecondsLeft: gained > 0 ? ((1 - (to.share ?? 0)) * (to.at - from.at)) / gained : undefined,
  };
}
