import { type ReactNode, useState } from 'react';
import { request } from '../bridge/bridge.ts';
import { splitList } from '../text/matching.ts';
import { closeDialog, Dialog, DialogActions } from '../ui/dialog.tsx';
import { Field, Form, SelectField } from '../ui/form.tsx';
import { TextArea } from '../ui/inputs.tsx';
import { ErrorNote } from '../ui/states.tsx';
import { useTask } from '../ui/use-task.ts';
import { ResourceFields } from './resource-fields.tsx';
import { useAppInfo, useSettings } from './settings-store.ts';

const THEMES = [
  ['system', 'Same as the system'],
  ['light', 'Light'],
  ['dark', 'Dark'],
] as const;

export function SettingsDialog(): ReactNode {
  const [settings, setSettings] = useState(useSettings.getState());
  const [endpoints, setEndpoints] = useState(settings.allowedEndpoints?.join('\n') ?? '');
  const [saving, start] = useTask<void>();
  const { version } = useAppInfo();

  async function save(): Promise<void> {
    const saved = await request('settings.update', { ...settings, allowedEndpoints: splitList(endpoints, '\n') ?? [] });
    useSettings.setState(saved, true);
    closeDialog();
  }

  const footer = (
    <>
      <span className="grow muted small">Sluice {version}</span>
      <DialogActions submit="Save" busy={saving.loading} />
    </>
  );
  return (
    <Dialog title="Settings" footer={footer} onSubmit={() => start(save())}>
      <Form>
        <SelectField
          label="Theme"
          options={THEMES}
          value={settings.theme ?? 'system'}
          onChange={(theme) => setSettings({ ...settings, theme })}
        />
        <h3 className="caption">Resources for jobs</h3>
        <ResourceFields value={settings.resources} onChange={(resources) => setSettings({ ...settings, resources })} />
        <h3 className="caption">Network</h3>
        <Field
          wide
          label="Allowed endpoints"
          hint="One host or host:port on each line. When any is listed, all others are refused."
        >
          {(id) => (
            <TextArea
              id={id}
              rows={3}
              placeholder="Any host"
              value={endpoints}
              onChange={({ target }) => setEndpoints(target.value)}
            />
          )}
        </Field>
      </Form>
      {saving.error && <ErrorNote error={saving.error} />}
    </Dialog>
  );
}
