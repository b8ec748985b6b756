import clsx from 'clsx';
import { Check, CircleDashed, CircleSlash, type LucideIcon, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Fit } from '../../core/model/plan.ts';
import type { MappingRow } from './mapping.ts';

const FITS: Record<Fit, [label: string, tone: string, icon: LucideIcon]> = {
  exact: ['exact', 'good', Check],
  'may-not-fit': ['may not fit', 'caution', CircleDashed],
  'loses-precision': ['loses precision', 'caution', TriangleAlert],
  'not-possible': ['not possible', 'danger', CircleSlash],
};

export function fitText({ include, extra, fit }: MappingRow): string {
  if (!include) return 'left out';
  return extra ? 'extra' : FITS[fit][0];
}

export function FitLabel({ row }: { row: MappingRow }): ReactNode {
  const [, tone, Icon] = FITS[row.fit];
  return (
    <span className={clsx('row small', row.include && row.fit !== 'exact' ? tone : 'muted')}>
      {row.include && <Icon className={tone} />}
      {fitText(row)}
    </span>
  );
}
