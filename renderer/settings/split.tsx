import { type ReactNode, useState } from 'react';
import { Group, Panel, type PanelProps, Separator } from 'react-resizable-panels';
import styles from '../ui/layout.module.css';
import { remember, useSettings } from './settings-store.ts';

interface SplitProps {
  /** Names the split in the settings, which remember where the user left it. */
  name: string;
  orientation: 'horizontal' | 'vertical';
  first?: PanelProps;
  second?: PanelProps;
  children: [ReactNode, ReactNode];
}

export function Split({ name, orientation, first, second, children }: SplitProps): ReactNode {
  const [remembered] = useState(useSettings.getState().layout?.[name]);
  return (
    <Group
      className="grow"
      orientation={orientation}
      defaultLayout={remembered}
      onLayoutChanged={(sizes, { isUserInteraction }) => {
        if (isUserInteraction) remember({ layout: { ...useSettings.getState().layout, [name]: sizes } });
      }}
    >
      <Panel id={`${name}-first`} minSize={80} className="pane" {...first}>
        {children[0]}
      </Panel>
      <Separator className={styles.divider} aria-label={`Resize ${name}`} />
      <Panel id={`${name}-second`} minSize={80} className="pane" {...second}>
        {children[1]}
      </Panel>
    </Group>
  );
}
