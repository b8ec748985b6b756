import { useVirtualizer } from '@tanstack/react-virtual';
import { type ReactNode, useEffect, useRef } from 'react';
import { Scroller } from './scroller.tsx';

interface VirtualListProps<T> {
  label: string;
  items: T[];
  rowHeight: number;
  /** Rows may be taller than `rowHeight`. */
  uneven?: boolean;
  /** Keeps the end in view as items arrive, unless the user has scrolled away from it. */
  follow?: boolean;
  /** Called while the last rows are in view. */
  onNearEnd?(): void;
  children(item: T, index: number): ReactNode;
}

export function VirtualList<T>({
  label,
  items,
  rowHeight,
  uneven,
  follow,
  onNearEnd,
  children,
}: VirtualListProps<T>): ReactNode {
  const scroller = useRef<HTMLElement>(null);
  const atEnd = useRef(true);
  const virtualizer = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 10,
  });
  const rows = virtualizer.getVirtualItems();
  const height = virtualizer.getTotalSize();
  const nearEnd = rows.at(-1)?.index === items.length - 1;

  useEffect(() => {
    if (nearEnd) onNearEnd?.();
  }, [nearEnd, onNearEnd]);
  useEffect(() => {
    if (follow && atEnd.current) scroller.current?.scrollTo({ top: height });
  }, [follow, height]);

  function noteEnd(): void {
    const element = scroller.current;
    if (element) atEnd.current = element.scrollHeight - element.scrollTop - element.clientHeight < rowHeight;
  }

  return (
    <Scroller
      label={label}
      ref={scroller}
      onScrollEnd={noteEnd}
      onWheel={({ deltaY }) => {
        if (deltaY < 0) atEnd.current = false;
      }}
    >
      <ul style={{ position: 'relative', height }}>
        {rows.map(({ index, start }) => (
          <li
            key={index}
            data-index={index}
            ref={uneven ? virtualizer.measureElement : undefined}
            style={{ position: 'absolute', top: start, width: '100%', height: uneven ? undefined : rowHeight }}
          >
            {children(items[index]!, index)}
          </li>
        ))}
      </ul>
    </Scroller>
  );
}
