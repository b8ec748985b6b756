import { FolderOpen } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { snakeCase } from '../../core/mapping/sql-names.ts';
import type { FileTarget } from '../../core/model/file-target.ts';
import type { DatabaseSource } from '../../core/model/source-spec.ts';
import { request } from '../bridge/bridge.ts';
import { pickFolder } from '../browser/picker.tsx';
import { follow } from '../jobs/jobs-store.ts';
import { inFolder } from '../text/locations.ts';
import { IconButton } from '../ui/button.tsx';
import { closeDialog, Dialog, DialogActions, showDialog } from '../ui/dialog.tsx';
import { CheckField, Field, Form, SelectField } from '../ui/form.tsx';
import { TextInput } from '../ui/inputs.tsx';
import { ErrorNote } from '../ui/states.tsx';
import { useTask } from '../ui/use-task.ts';
import { usualFolder } from '../workspace/default-targets.ts';
import { WRITE_FORMATS } from '../workspace/option-choices.ts';

export function exportSchema(source: DatabaseSource, target?: FileTarget): void {
  const location = inFolder(usualFolder(), snakeCase(`${source.db} ${source.schema}`));
  showDialog(<SchemaExportDialog source={source} initial={target ?? { kind: 'files', location, format: 'Parquet' }} />);
}

function SchemaExportDialog({ source, initial }: { source: DatabaseSource; initial: FileTarget }): ReactNode {
  const [target, setTarget] = useState(initial);
  const [queueing, start] = useTask<void>();
  const change = (part: Partial<FileTarget>): void => setTarget({ ...target, ...part });

  async function queue(): Promise<void> {
    follow(await request('jobs.start', { spec: { version: 1, source, target } }));
    closeDialog();
  }

  return (
    <Dialog
      title={`Export schema ${source.schema}`}
      width={520}
      footer={<DialogActions submit="Export" busy={queueing.loading} />}
      onSubmit={() => start(queue())}
    >
      <Form>
        <Field wide label="Folder" hint="Each table goes to a file of its own, all from one snapshot.">
          {(id) => (
            <div className="row">
              <TextInput
                id={id}
                required
                className="mono grow"
                value={target.location}
                onChange={(location) => change({ location, connection: undefined })}
              />
              <IconButton
                label="Choose a folder"
                icon={FolderOpen}
                onClick={() =>
                  pickFolder({ location: usualFolder() }, ({ location, connection }) =>
                    change({ location, connection }),
                  )
                }
              />
            </div>
          )}
        </Field>
        <SelectField
          label="Format"
          options={WRITE_FORMATS}
          value={target.format ?? 'Parquet'}
          onChange={(format) => change({ format })}
        />
        <CheckField checked={target.overwrite} onChange={(overwrite) => change({ overwrite })}>
          Overwrite the files that have the tables' names
        </CheckField>
      </Form>
      {queueing.error && <ErrorNote error={queueing.error} />}
    </Dialog>
  );
}
