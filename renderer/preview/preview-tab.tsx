import clsx from 'clsx';
import type { ReactNode } from 'react';
import { DialectControls } from './dialect-controls.tsx';
import styles from './preview.module.css';
import { PreviewGrid, type PreviewProps } from './preview-grid.tsx';

export function PreviewTab({ source, contents }: PreviewProps): ReactNode {
  return (
    <>
      {source.kind === 'files' && (
        <div className={clsx('toolbar', styles.bar)}>
          <DialectControls source={source} description={contents.value?.description} />
        </div>
      )}
      <PreviewGrid source={source} contents={contents} />
    </>
  );
}
