import clsx from 'clsx';
import { LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ComponentProps, ReactNode } from 'react';
import styles from './controls.module.css';

interface ButtonProps extends ComponentProps<'button'> {
  tone?: 'plain' | 'primary' | 'destructive' | 'quiet' | 'link';
  icon?: LucideIcon;
  busy?: boolean;
}

export function Button({ tone = 'plain', icon: Icon, busy, className, children, ...rest }: ButtonProps): ReactNode {
  return (
    <button type="button" className={clsx(styles.button, styles[tone], className)} {...rest}>
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, className, ...rest }: ButtonProps & { label: string }): ReactNode {
  return <Button tone="quiet" aria-label={label} title={label} className={clsx(styles.square, className)} {...rest} />;
}
