import { CircleCheck, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ErrorReport } from '../../core/model/errors.ts';
import { resetMapping } from '../mapping/mapping-edits.ts';
import { namingControls } from '../text/option-labels.ts';
import { Button } from '../ui/button.tsx';
import { spotlightColumn } from '../workspace/draft-store.ts';
import { Remedies } from '../workspace/remedies.tsx';
import styles from '../workspace/workspace.module.css';

interface ObstacleProps {
  problem: ErrorReport;
  others?: number;
  /** The problem is only that the job has just done its work. */
  achieved?: boolean;
  children?: ReactNode;
}

/** What keeps the job from running, beside the button that it disables. */
export function Obstacle({
  problem: { code, message, hint, details },
  others = 0,
  achieved,
  children,
}: ObstacleProps): ReactNode {
  const { column, fixes } = details ?? {};
  return (
    <div className={styles.obstacle} role="status" data-achieved={achieved}>
      {achieved ? <CircleCheck className="good" /> : <TriangleAlert className="caution" />}
      <p className="grow">
        {achieved ? 'The table is made. To load it again:' : message}{' '}
        <span className="muted">{others > 0 ? `And ${others} more.` : !fixes?.length && namingControls(hint)}</span>
      </p>
      <Remedies fixes={fixes} />
      {column !== undefined && <Button onClick={() => spotlightColumn(column)}>Show column</Button>}
      {code === 'column_mismatch' && !details && <Button onClick={resetMapping}>Reset the mapping</Button>}
      {children}
    </div>
  );
}
