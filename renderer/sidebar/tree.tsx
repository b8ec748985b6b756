import clsx from 'clsx';
import { type LucideIcon, Plus } from 'lucide-react';
import type { CSSProperties, ReactNode } from 'react';
import { IconButton } from '../ui/button.tsx';
import { Chevron } from '../ui/disclosure.tsx';
import { Menu, type MenuItem } from '../ui/menu.tsx';
import styles from './sidebar.module.css';

interface SectionProps {
  title: string;
  add?: { label: string; run(): void };
  children: ReactNode;
}

export function Section({ title, add, children }: SectionProps): ReactNode {
  return (
    <section aria-label={title}>
      <div className={clsx('row', styles.heading)}>
        <h2 className="caption grow">{title}</h2>
        {add && <IconButton label={add.label} icon={Plus} onClick={add.run} />}
      </div>
      {children}
    </section>
  );
}

interface ItemProps {
  label: string;
  icon?: LucideIcon;
  depth?: number;
  /** Set for an item that has others under it. */
  open?: boolean;
  current?: boolean;
  title?: string;
  aside?: ReactNode;
  menu?: (MenuItem | false | undefined)[];
  onClick(): void;
}

const indent = (depth: number): CSSProperties => ({ '--depth': depth }) as CSSProperties;

export function Item({
  label,
  icon: Icon,
  depth = 0,
  open,
  current,
  title,
  aside,
  menu,
  onClick,
}: ItemProps): ReactNode {
  return (
    <div className={styles.item}>
      <button
        type="button"
        className={clsx('row', styles.label)}
        style={indent(depth)}
        title={title ?? label}
        aria-expanded={open}
        aria-current={current}
        onClick={onClick}
      >
        {open !== undefined && <Chevron open={open} />}
        {Icon && <Icon className={current ? 'accent' : 'muted'} />}
        <span className="grow clip">{label}</span>
        <span className={clsx('row', styles.aside)}>{aside}</span>
      </button>
      {menu && <Menu label={`More for ${label}`} items={menu} />}
    </div>
  );
}

export function Note({ depth = 0, children }: { depth?: number; children: ReactNode }): ReactNode {
  return (
    <p className={styles.note} style={indent(depth)}>
      {children}
    </p>
  );
}
