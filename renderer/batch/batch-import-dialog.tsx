import { type ReactNode, useState } from 'react';
import { distinctNames } from '../../core/mapping/sql-names.ts';
import { counted } from '../../core/model/counted.ts';
import type { FileSource } from '../../core/model/source-spec.ts';
import { spellTableName } from '../../core/model/table-name.ts';
import { request } from '../bridge/bridge.ts';
import { useDatabaseNames } from '../connections/connections-store.ts';
import { follow } from '../jobs/jobs-store.ts';
import { closeDialog, Dialog, DialogActions } from '../ui/dialog.tsx';
import { Form, SelectField, TextField } from '../ui/form.tsx';
import { asOptions } from '../ui/inputs.tsx';
import { ErrorNote } from '../ui/states.tsx';
import { useTask } from '../ui/use-task.ts';
import { nameOfSource, usualDatabase } from '../workspace/default-targets.ts';
import { parentsFirst } from './load-order.ts';

const MODES = [
  ['create', 'Create each table'],
  ['append', 'Append to each table'],
] as const;

const NAMES_SHOWN = 12;

export function BatchImportDialog({ locations, connection }: { locations: string[]; connection?: string }): ReactNode {
  const [db, setDb] = useState(usualDatabase);
  const [schema, setSchema] = useState<string>();
  const [mode, setMode] = useState<(typeof MODES)[number][0]>('create');
  const [queueing, start] = useTask<void>();
  const sources = locations.map((location): FileSource => ({ kind: 'files', locations: [location], connection }));
  const tables = distinctNames(sources.map(nameOfSource)).map((name) => spellTableName({ schema, name }));

  async function queue(): Promise<void> {
    for (const table of mode === 'append' ? await parentsFirst(db, tables) : tables) {
      const source = sources[tables.indexOf(table)]!;
      follow(
        await request('jobs.start', {
          spec: { version: 1, source, target: { kind: 'table', db, table, mode } },
        }),
      );
    }
    closeDialog();
  }

  return (
    <Dialog
      title="Import each as a table"
      footer={<DialogActions submit={`Queue ${counted(tables.length, 'job')}`} busy={queueing.loading} />}
      onSubmit={() => start(queue())}
    >
      <Form>
        <SelectField label="Database" options={asOptions(useDatabaseNames())} value={db} onChange={setDb} />
        <TextField label="Schema" placeholder="The default" value={schema} onChange={setSchema} />
        <SelectField wide label="Mode" options={MODES} value={mode} onChange={setMode} />
      </Form>
      <p className="muted">
        Tables: <code>{tables.slice(0, NAMES_SHOWN).join(', ')}</code>
        {tables.length > NAMES_SHOWN && ` and ${tables.length - NAMES_SHOWN} more`}
      </p>
      {queueing.error && <ErrorNote error={queueing.error} />}
    </Dialog>
  );
}
