import clsx from 'clsx';
import type { ComponentProps, ReactNode } from 'react';

/** A scrolling region that the keyboard can reach even when it holds no control. */
export function Scroller({ label, className, ...rest }: ComponentProps<'section'> & { label: string }): ReactNode {
  // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys scroll only what has the focus
  return <section aria-label={label} tabIndex={0} className={clsx('scroll', className)} {...rest} />;
}
