import { type ReactNode, useState } from 'react';
import { browse } from '../shell/view-store.ts';
import { hasWildcard } from '../text/locations.ts';
import { closeDialog, Dialog, DialogActions } from '../ui/dialog.tsx';
import { Form, TextField } from '../ui/form.tsx';
import { openFiles } from '../workspace/open.ts';

export function LocationDialog(): ReactNode {
  const [text, setText] = useState<string>();
  function open(): void {
    const location = text?.trim();
    if (!location) return;
    closeDialog();
    if (/[\\/]$/.test(location) && !hasWildcard(location)) browse({ location });
    else openFiles([location]);
  }
  return (
    <Dialog title="Open a path or URL" width={560} footer={<DialogActions submit="Open" />} onSubmit={open}>
      <Form>
        <TextField
          wide
          required
          label="Location"
          className="mono"
          placeholder="s3://bucket/trips/2024-*.parquet"
          hint="A file, a wildcard, a lake table or a job file. End it with a slash to browse a folder."
          value={text}
          onChange={setText}
        />
      </Form>
    </Dialog>
  );
}
