import { type ReactNode, useEffect, useState } from 'react';
import { counted } from '../../core/model/counted.ts';
import type { SourceSpec } from '../../core/model/source-spec.ts';
import { request } from '../bridge/bridge.ts';
import { type Answer, useRequest } from '../bridge/use-request.ts';
import { DataGrid } from '../grid/data-grid.tsx';
import { Button } from '../ui/button.tsx';
import { attempt } from '../ui/toast.tsx';
import { type Contents, PREVIEW_ROWS } from '../workspace/use-contents.ts';
import { WhenRead } from '../workspace/when-read.tsx';
import styles from './preview.module.css';

export interface PreviewProps {
  source: SourceSpec;
  contents: Answer<Contents>;
}

export function PreviewGrid({ source, contents }: PreviewProps): ReactNode {
  // Profiling starts an engine, so it waits to be asked, and is asked anew for each version of the source.
  const [profiled, setProfiled] = useState<SourceSpec>();
  const profiles = useRequest('source.profile', profiled === source ? { source } : undefined);
  useEffect(
    () => (profiles.loading ? () => attempt(request('source.stopProfile', {})) : undefined),
    [profiles.loading],
  );
  const total = profiles.value?.[0]?.rows;
  return (
    <WhenRead contents={contents}>
      {({ headings, rows, description }) => (
        <>
          <DataGrid label="Preview" headings={headings} rows={rows} profiles={profiles.value} />
          <div className={styles.status}>
            {rows.length < PREVIEW_ROWS ? counted(rows.length, 'row') : `First ${counted(rows.length, 'row')}`}
            <span className="grow clip" title={description?.notes?.join('\n')}>
              {description?.notes?.join(' ')}
            </span>
            {profiles.error && <span className="danger clip">{profiles.error.message}</span>}
            {total !== undefined && `Histograms cover the first ${counted(total, 'row')}`}
            {total === undefined && !profiles.error && rows.length >= PREVIEW_ROWS && (
              <Button
                tone="link"
                busy={profiles.loading}
                onClick={() => setProfiled(profiles.loading ? undefined : source)}
              >
                {profiles.loading ? 'Stop profiling' : 'Profile more rows'}
              </Button>
            )}
          </div>
        </>
      )}
    </WhenRead>
  );
}
