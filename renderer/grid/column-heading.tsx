import { type PointerEvent, type ReactNode, useMemo } from 'react';
import type { ColumnProfile, PreviewRows } from '../../core/model/inspection.ts';
import { showTypeReference } from '../reference/type-reference.tsx';
import styles from './grid.module.css';
import { ProfileStrip } from './profile-strip.tsx';
import { sampleProfile } from './sample-profile.ts';

export interface Heading {
  name: string;
  type?: string;
}

interface ColumnHeadingProps {
  heading: Heading;
  index: number;
  rows: PreviewRows;
  /** From the engine, over more rows. Without it, the rows at hand are profiled. */
  profile?: ColumnProfile;
  width: number;
  onResize(width: number): void;
}

export function ColumnHeading({ heading, index, rows, profile, width, onResize }: ColumnHeadingProps): ReactNode {
  const { name, type } = heading;
  const shown = useMemo(() => profile ?? sampleProfile(rows, index, heading), [profile, rows, index, heading]);

  function drag({ currentTarget, pointerId, clientX }: PointerEvent<HTMLElement>): void {
    if (!currentTarget.hasPointerCapture(pointerId)) return;
    onResize(width + clientX - (currentTarget.parentElement?.getBoundingClientRect().right ?? clientX));
  }

  return (
    <>
      <strong className="clip" title={name}>
        {name}
      </strong>
      {type && (
        <>
          <button
            type="button"
            tabIndex={-1}
            className="mono muted clip"
            title={type}
            onClick={() => showTypeReference(type)}
          >
            {type}
          </button>
          <ProfileStrip profile={shown} />
        </>
      )}
      <span
        className={styles.grip}
        data-grip
        onPointerDown={({ currentTarget, pointerId }) => currentTarget.setPointerCapture(pointerId)}
        onPointerMove={drag}
      />
    </>
  );
}
