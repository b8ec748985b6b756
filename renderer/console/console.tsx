import clsx from 'clsx';
import { Check, Play, SquareTerminal } from 'lucide-react';
import { type ReactNode, useMemo, useState } from 'react';
import type { Replies } from '../../core/api/contract.ts';
import { request } from '../bridge/bridge.ts';
import { spellShortcut } from '../commands/registry.ts';
import { isClickHouse, useDatabaseNames } from '../connections/connections-store.ts';
import { DataGrid } from '../grid/data-grid.tsx';
import { Split } from '../settings/split.tsx';
import { Button } from '../ui/button.tsx';
import { asOptions, Select } from '../ui/inputs.tsx';
import { Scroller } from '../ui/scroller.tsx';
import { SqlEditor } from '../ui/sql-editor.tsx';
import { Empty, ErrorNote, Loading } from '../ui/states.tsx';
import { attempt } from '../ui/toast.tsx';
import styles from './console.module.css';
import { runStatements, useConsole } from './console-store.ts';

const EXAMPLE = `CREATE TABLE trips () WITH (copy_from = 's3://bucket/trips/*.parquet');
COPY trips TO 'file:///data/trips.csv.gz';`;

function Outcome({ results, error }: Replies['console.run']): ReactNode {
  const [shown, setShown] = useState(results.findLast(({ columns }) => columns?.length));
  const headings = useMemo(() => shown?.columns?.map((name) => ({ name })), [shown]);
  return (
    <>
      <Scroller label="Results" className={clsx('stack', styles.tags)}>
        {[...results.entries()].map(([index, result]) => (
          <p key={index} className="row">
            <Check className="good" />
            <code>{result.tag}</code>
            {result !== shown && Boolean(result.columns?.length) && (
              <Button tone="link" onClick={() => setShown(result)}>
                Show rows
              </Button>
            )}
            <span className="grow muted small">{result.notes?.join(' ')}</span>
          </p>
        ))}
        {error && <ErrorNote error={error} />}
      </Scroller>
      {headings && <DataGrid label="Rows" headings={headings} rows={shown?.rows ?? []} />}
    </>
  );
}

export function Console(): ReactNode {
  const { db, sql, running, outcome } = useConsole();
  const databases = useDatabaseNames().filter((name) => !isClickHouse(name));
  return (
    <Split name="console" orientation="vertical" first={{ defaultSize: '45%' }}>
      <div className="pane">
        <div className="toolbar">
          <SquareTerminal className="accent" />
          <h1>Console</h1>
          <Select
            aria-label="Database"
            options={asOptions(databases)}
            value={db}
            onChange={(name) => !running && useConsole.setState({ db: name })}
          />
          <span className="grow" />
          {running && <Button onClick={() => attempt(request('console.cancel', { db }))}>Cancel</Button>}
          <Button
            tone="primary"
            icon={Play}
            busy={running}
            disabled={running || sql.trim() === ''}
            onClick={() => runStatements(sql)}
          >
            Run
          </Button>
        </div>
        <SqlEditor
          label="Statements"
          placeholder={EXAMPLE}
          value={sql}
          onChange={(text) => useConsole.setState({ sql: text })}
          onRun={runStatements}
        />
      </div>
      <div className="pane">
        {running && <Loading>Running…</Loading>}
        {outcome && <Outcome {...outcome} />}
        {!running && !outcome && (
          <Empty
            icon={SquareTerminal}
            title="COPY to and from any file"
            hint={`Sluice runs COPY and CREATE TABLE statements that name a file or URL, and sends the rest to the server. ${spellShortcut('CmdOrCtrl+Enter')} runs the selection, or everything.`}
          />
        )}
      </div>
    </Split>
  );
}
