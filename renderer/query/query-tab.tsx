import { Play } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { create } from 'zustand';
import { qualifiedName } from '../../core/mapping/sql-names.ts';
import type { SourceSpec } from '../../core/model/source-spec.ts';
import { parseTableName } from '../../core/model/table-name.ts';
import { spellShortcut } from '../commands/registry.ts';
import { isClickHouse } from '../connections/connections-store.ts';
import { PreviewGrid, type PreviewProps } from '../preview/preview-grid.tsx';
import { Split } from '../settings/split.tsx';
import { Button } from '../ui/button.tsx';
import { SqlEditor } from '../ui/sql-editor.tsx';
import { edit } from '../workspace/draft-store.ts';
import { readAgain } from '../workspace/when-read.tsx';
import { ExplainPanel } from './explain-panel.tsx';
import { QueryTables, type Tables, withTable } from './query-tables.tsx';

interface Query {
  sql: string;
  tables: Tables;
}

/** What is typed outlasts the tab. It belongs to the source that it began from, so undo brings that source's text back. */
const useTyped = create<{ typed?: Query & { from: SourceSpec } }>(() => ({}));

/** The query that reads the source as it stands. */
function queryOf(source: SourceSpec): Query {
  switch (source.kind) {
    case 'query':
      return { sql: source.sql, tables: source.tables ?? {} };
    case 'database':
      return { sql: source.query ?? `SELECT *\nFROM ${qualifiedName(parseTableName(source.table ?? ''))}`, tables: {} };
    default: {
      const tables = withTable({}, source);
      return { sql: `SELECT *\nFROM ${Object.keys(tables)[0]}`, tables };
    }
  }
}

export function QueryTab({ source, contents }: PreviewProps): ReactNode {
  const { typed } = useTyped();
  const [explaining, setExplaining] = useState(false);
  const query = typed?.from === source ? typed : { ...queryOf(source), from: source };
  const onServer = source.kind === 'database';

  function run(): void {
    const { sql } = query;
    if (sql.trim() === '') return;
    const next: SourceSpec = onServer
      ? { kind: 'database', db: source.db, query: sql }
      : { kind: 'query', sql, tables: query.tables };
    if (JSON.stringify(next) === JSON.stringify(source)) readAgain();
    else edit((spec) => ({ ...spec, source: next, mapping: spec.mapping && { ...spec.mapping, columns: undefined } }));
  }

  return (
    <Split name="query" orientation="vertical" first={{ defaultSize: '42%' }}>
      <div className="pane">
        <div className="toolbar">
          <span className="muted small">
            {onServer && !isClickHouse(source.db) ? 'PostgreSQL' : 'ClickHouse SQL'}{' '}
            {onServer ? 'on the server' : 'over'}
          </span>
          {!onServer && (
            <QueryTables
              tables={query.tables}
              onChange={(tables) => useTyped.setState({ typed: { ...query, tables } })}
            />
          )}
          <span className="grow" />
          {typed?.from === source && <span className="caution small">Run it to make it the job's source</span>}
          {!onServer && (
            <Button tone="quiet" aria-pressed={explaining} onClick={() => setExplaining(!explaining)}>
              Explain
            </Button>
          )}
          <Button icon={Play} busy={contents.loading} title={spellShortcut('CmdOrCtrl+Enter')} onClick={run}>
            Run
          </Button>
        </div>
        <SqlEditor
          label="Query"
          value={query.sql}
          onChange={(sql) => useTyped.setState({ typed: { ...query, sql } })}
          onRun={run}
        />
      </div>
      <div className="pane">
        {explaining && <ExplainPanel source={source} />}
        <PreviewGrid source={source} contents={contents} />
      </div>
    </Split>
  );
}
