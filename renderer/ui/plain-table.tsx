import type { ReactNode } from 'react';
import styles from './layout.module.css';

export function PlainTable({ headings, children }: { headings: string[]; children: ReactNode }): ReactNode {
  return (
    <table className={styles.table}>
      <thead>
        <tr>
          {headings.map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}
