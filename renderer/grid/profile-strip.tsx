import type { ReactNode } from 'react';
import { counted } from '../../core/model/counted.ts';
import type { ColumnProfile } from '../../core/model/inspection.ts';
import { dotted, formatCount, formatShare } from '../text/quantities.ts';
import styles from './grid.module.css';

const FEWEST_SLOTS = 12;

export function ProfileStrip({ profile }: { profile: ColumnProfile }): ReactNode {
  const { rows, nulls, distinct, min, max, histogram } = profile;
  const tallest = Math.max(1, ...histogram.map(({ count }) => count));
  const summary = dotted(
    counted(rows, 'row'),
    `${formatCount(nulls)} NULL`,
    `${formatCount(distinct)} distinct`,
    min !== undefined && `${min} to ${max}`,
  );
  return (
    <div className={styles.profile} title={summary}>
      <svg
        viewBox={`0 0 ${Math.max(FEWEST_SLOTS, histogram.length)} 1`}
        preserveAspectRatio="none"
        role="img"
        aria-label={summary}
      >
        {[...histogram.entries()].map(([slot, { label, count }]) => {
          const height = count === 0 ? 0 : Math.max(0.08, count / tallest);
          return (
            <rect key={slot} x={slot} y={1 - height} width={0.8} height={height}>
              <title>{`${label.slice(0, 80)}: ${formatCount(count)}`}</title>
            </rect>
          );
        })}
      </svg>
      {nulls > 0 && `${formatShare(nulls / rows)} null`}
    </div>
  );
}
