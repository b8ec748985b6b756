import { area, curveMonotoneX } from 'd3-shape';
import type { ReactNode } from 'react';
import { formatRoughly } from '../text/quantities.ts';
import styles from './jobs.module.css';
import { rates, type Sample } from './throughput.ts';

export function ThroughputChart({ samples }: { samples: Sample[] }): ReactNode {
  const points = rates(samples);
  if (points.length < 2) return null;
  const start = points[0]!.at;
  const span = points.at(-1)!.at - start;
  const peak = Math.max(1, ...points.map(({ rate }) => rate));
  const shape = area<(typeof points)[number]>()
    .x(({ at }) => ((at - start) / span) * 100)
    .y0(100)
    .y1(({ rate }) => 100 - (rate / peak) * 94)
    .curve(curveMonotoneX);
  return (
    <figure className={styles.chart}>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="Rows a second over time">
        <path d={shape(points) ?? ''} fill="var(--accent-wash)" />
        <path
          d={shape.lineY1()(points) ?? ''}
          fill="none"
          stroke="var(--accent)"
          strokeWidth={1.5}
          vectorEffect="non-scaling-stroke"
        />
      </svg>
      <figcaption>Peak {formatRoughly(peak)} rows/s</figcaption>
    </figure>
  );
}
