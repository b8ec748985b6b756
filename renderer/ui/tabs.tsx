import { Tabs as Primitive } from 'radix-ui';
import { type ReactNode, useEffect, useRef } from 'react';
import styles from './layout.module.css';

export interface Tab<T> {
  id: T;
  label: string;
  badge?: ReactNode;
  content: ReactNode;
}

interface TabsProps<T> {
  label: string;
  tabs: Tab<T>[];
  value: T;
  onChange(id: T): void;
  /** Controls for the far end of the strip. */
  children?: ReactNode;
}

/** Shows the first tab when `value` is not among them. */
export function Tabs<T extends string>({ label, tabs, value, onChange, children }: TabsProps<T>): ReactNode {
  const shown = tabs.find(({ id }) => id === value) ?? tabs[0]!;
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => {
    // A shortcut changes the tab without moving the focus.
    if (list.current?.contains(document.activeElement))
      list.current.querySelector<HTMLElement>(`[id$="-${shown.id}"]`)?.focus();
  }, [shown.id]);
  return (
    <Primitive.Root className="pane" value={shown.id} onValueChange={(id) => onChange(id as T)}>
      <div className="toolbar">
        <Primitive.List ref={list} className={styles.tabs} aria-label={label}>
          {tabs.map((tab) => (
            <Primitive.Trigger key={tab.id} value={tab.id} className={styles.tab}>
              {tab.label}
              {tab.badge}
            </Primitive.Trigger>
          ))}
        </Primitive.List>
        <span className="grow" />
        {children}
      </div>
      {tabs.map(({ id, content }) => (
        <Primitive.Content key={id} value={id} className="pane" tabIndex={-1}>
          {content}
        </Primitive.Content>
      ))}
    </Primitive.Root>
  );
}
