import { TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ErrorReport } from '../../core/model/errors.ts';
import { Button } from '../ui/button.tsx';
import { spotlightColumn } from '../workspace/draft-store.ts';
import { Remedies } from '../workspace/remedies.tsx';
import styles from '../workspace/workspace.module.css';

interface ObstacleProps {
  problem: ErrorReport;
  others?: number;
  children?: ReactNode;
}

/** What keeps the job from running, beside the button that it disables. */
export function Obstacle({ problem: { message, hint, details }, others = 0, children }: ObstacleProps): ReactNode {
  const { column, fixes } = details ?? {};
  return (
    <div className={styles.obstacle} role="status">
      <TriangleAlert className="caution" />
      <p className="grow">
        {message} <span className="muted">{others > 0 ? `And ${others} more.` : !fixes?.length && hint}</span>
      </p>
      <Remedies fixes={fixes} />
      {column !== undefined && <Button onClick={() => spotlightColumn(column)}>Show column</Button>}
      {children}
    </div>
  );
}
