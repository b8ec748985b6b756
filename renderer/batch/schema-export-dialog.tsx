import { FolderOpen } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { snakeCase } from '../../core/mapping/sql-names.ts';
import { request } from '../bridge/bridge.ts';
import { pickFolder } from '../browser/picker.tsx';
import { follow } from '../jobs/jobs-store.ts';
import { inFolder } from '../text/locations.ts';
import { IconButton } from '../ui/button.tsx';
import { closeDialog, Dialog, DialogActions } from '../ui/dialog.tsx';
import { CheckField, Field, Form, SelectField } from '../ui/form.tsx';
import { TextInput } from '../ui/inputs.tsx';
import { ErrorNote } from '../ui/states.tsx';
import { useTask } from '../ui/use-task.ts';
import { usualFolder } from '../workspace/default-targets.ts';
import { WRITE_FORMATS } from '../workspace/option-choices.ts';

export function SchemaExportDialog({ db, schema }: { db: string; schema: string }): ReactNode {
  const [folder, setFolder] = useState(inFolder(usualFolder(), snakeCase(`${db} ${schema}`)));
  const [format, setFormat] = useState('Parquet');
  const [overwrite, setOverwrite] = useState(false);
  const [queueing, start] = useTask<void>();

  async function queue(): Promise<void> {
    for (const job of await request('jobs.exportSchema', { db, schema, folder, format, overwrite })) follow(job);
    closeDialog();
  }

  return (
    <Dialog
      title={`Export schema ${schema}`}
      width={520}
      footer={<DialogActions submit="Export" busy={queueing.loading} />}
      onSubmit={() => start(queue())}
    >
      <Form>
        <Field wide label="Folder" hint="Each table goes to a file of its own, all from one snapshot.">
          {(id) => (
            <div className="row">
              <TextInput id={id} required className="mono grow" value={folder} onChange={setFolder} />
              <IconButton
                label="Choose a folder"
                icon={FolderOpen}
                onClick={() => pickFolder({ location: usualFolder() }, ({ location }) => setFolder(location))}
              />
            </div>
          )}
        </Field>
        <SelectField label="Format" options={WRITE_FORMATS} value={format} onChange={setFormat} />
        <CheckField checked={overwrite} onChange={setOverwrite}>
          Overwrite the files of an earlier export in this folder
        </CheckField>
      </Form>
      {queueing.error && <ErrorNote error={queueing.error} />}
    </Dialog>
  );
}
