import { CircleCheck, Info, Link } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { Connection } from '../../core/model/connection.ts';
import { request } from '../bridge/bridge.ts';
import { useAppInfo } from '../settings/settings-store.ts';
import { Button } from '../ui/button.tsx';
import { closeDialog, Dialog, DialogActions, showDialog } from '../ui/dialog.tsx';
import { Disclosure } from '../ui/disclosure.tsx';
import { Form, TextField } from '../ui/form.tsx';
import { Segments } from '../ui/inputs.tsx';
import { ErrorNote } from '../ui/states.tsx';
import { useTask } from '../ui/use-task.ts';
import { ConnectionField } from './connection-field.tsx';
import { type FieldSpec, KINDS } from './connection-kinds.ts';
import { connectionOf, type Values, valuesOf } from './connection-values.ts';
import { findConnection, saveConnection } from './connections-store.ts';
import { ImportDialog } from './import-dialog.tsx';

type Kind = Connection['kind'];

const KIND_OPTIONS = Object.entries(KINDS).map(([kind, { label }]) => [kind as Kind, label] as const);

export function newConnection(kind: Kind = 'postgres'): void {
  showDialog(<ConnectionDialog initialKind={kind} />);
}

export function editConnection(name: string | undefined): void {
  const saved = findConnection(name);
  if (saved) showDialog(<ConnectionDialog initialKind={saved.kind} saved={saved} />);
}

function importInstead(): void {
  closeDialog();
  showDialog(<ImportDialog />);
}

function ConnectionDialog({ initialKind, saved }: { initialKind: Kind; saved?: Connection }): ReactNode {
  const [kind, setKind] = useState(initialKind);
  const [initial] = useState<Values>(saved ? valuesOf(saved) : {});
  const [values, setValues] = useState(initial);
  const [outcome, start] = useTask<{ message: string } | undefined>();
  const { keychain } = useAppInfo();
  const { connection, secrets } = connectionOf(kind, values);

  async function save(): Promise<undefined> {
    await saveConnection(connection, secrets, saved?.name);
    closeDialog();
  }
  const field = (spec: FieldSpec): ReactNode => (
    <ConnectionField
      key={spec.key}
      spec={spec}
      saved={Boolean(saved)}
      value={values[spec.key]}
      onChange={(value) => setValues({ ...values, [spec.key]: value })}
    />
  );

  const footer = (
    <>
      <Button
        busy={outcome.loading}
        onClick={() => start(request('connections.test', { connection, secrets, replaces: saved?.name }))}
      >
        Test
      </Button>
      {!saved && (
        <Button tone="quiet" icon={Link} onClick={importInstead}>
          From a URL
        </Button>
      )}
      <span className="grow" />
      <DialogActions submit="Save" />
    </>
  );
  return (
    <Dialog
      title={saved ? `Edit ${saved.name}` : 'New connection'}
      width={540}
      footer={footer}
      onSubmit={() => start(save())}
    >
      {!saved && (
        <div>
          <Segments aria-label="Kind" options={KIND_OPTIONS} value={kind} onChange={setKind} />
        </div>
      )}
      <Form key={kind}>
        <TextField
          wide
          autoFocus
          label="Name"
          placeholder={connection.name}
          value={values.name as string}
          onChange={(name) => setValues({ ...values, name })}
        />
        {KINDS[kind].fields.map(field)}
      </Form>
      {Object.entries(KINDS[kind].sections).map(([title, fields]) => (
        <Disclosure key={title} title={title} initiallyOpen={fields.some(({ key }) => key in initial)}>
          <Form>{fields.map(field)}</Form>
        </Disclosure>
      ))}
      <p className="row muted small">
        <Info />
        {keychain
          ? "Secrets are kept in the system's keychain."
          : 'There is no keychain here, so secrets last only until Sluice closes.'}
      </p>
      {outcome.error && <ErrorNote error={outcome.error} />}
      {outcome.value && (
        <p className="row good" role="status">
          <CircleCheck /> {outcome.value.message}
        </p>
      )}
    </Dialog>
  );
}
