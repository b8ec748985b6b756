import type { ReactNode } from 'react';
import styles from './metadata.module.css';

/** `share` is drawn over `behind`, as a compressed size over the uncompressed one. Both are between 0 and 1. */
export function SizeBar({ share, behind = 0 }: { share: number; behind?: number }): ReactNode {
  return (
    <div className={styles.bar}>
      <span style={{ width: `${behind * 100}%` }} />
      <span style={{ width: `${share * 100}%` }} />
    </div>
  );
}
