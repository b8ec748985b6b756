import { SlidersHorizontal } from 'lucide-react';
import type { ReactNode } from 'react';
import type { FileTarget } from '../../core/model/file-target.ts';
import { findFormat } from '../../core/model/formats.ts';
import type { TableTarget } from '../../core/model/table-target.ts';
import { ResourceFields } from '../settings/resource-fields.tsx';
import { Button } from '../ui/button.tsx';
import { Disclosure } from '../ui/disclosure.tsx';
import { Form } from '../ui/form.tsx';
import { optionsOf } from '../ui/inputs.tsx';
import { Popover } from '../ui/menu.tsx';
import { edit, useSpec } from '../workspace/draft-store.ts';
import { ALL_COMPRESSIONS, DELIMITERS, QUOTES, YES_NO } from '../workspace/option-choices.ts';
import { OptionField } from '../workspace/option-control.tsx';

function TableOptions({ mode = 'create' }: Pick<TableTarget, 'mode'>): ReactNode {
  return (
    <>
      {mode === 'upsert' && (
        <>
          <OptionField
            name="on-conflict"
            label="When the key exists"
            usual="Update the row"
            choices={[['skip', 'Skip the row']]}
          />
          <OptionField
            name="keep-duplicate"
            label="When the source repeats a key"
            usual="Stop"
            choices={[
              ['first', 'Keep the first'],
              ['last', 'Keep the last'],
            ]}
          />
        </>
      )}
      <OptionField wide name="where" label="Load only rows where" usual="A PostgreSQL condition" />
      <OptionField name="rejects" label="Rejects file" usual="None: stop at a bad row" />
      <OptionField name="max-rejects" label="Most rejects" usual="Any number" />
      <OptionField
        name="encoding-check"
        label="Invalid text"
        usual="Stop"
        choices={[
          ['remove', 'Remove the bytes'],
          ['replace', 'Replace the bytes'],
          ['truncate', 'Cut the value there'],
        ]}
      />
      <OptionField name="timezone" label="Zone of zoneless values" usual="UTC" />
      {mode === 'create' && (
        <>
          <OptionField name="index" label="Indexes" usual="a, b; c" />
          <OptionField name="storage" label="Storage parameters" usual="fillfactor=90" />
          <OptionField
            name="nested"
            label="Structs and maps"
            usual="jsonb"
            choices={[
              ['text', 'Text arrays'],
              ['composite', 'Composite types'],
            ]}
          />
          <OptionField name="access-method" label="Access method" usual="heap" />
          <OptionField name="structure-only" label="Create the table but load no rows" />
        </>
      )}
    </>
  );
}

function FileOptions({ target, prefix }: { target: FileTarget; prefix: string }): ReactNode {
  const format = findFormat(target.format, target.location);
  return (
    <>
      <OptionField
        name={`${prefix}compression`}
        label="Compression"
        usual="Default"
        choices={format?.codecs ? optionsOf(format.codecs) : ALL_COMPRESSIONS}
      />
      <OptionField name="compression-level" label="Compression level" usual="Default" />
      <OptionField name="partition-by" label="Partition by" usual="year, region" />
      <OptionField name="max-file-size" label="Largest file" usual="One file; or 256MB" />
      {format?.writer === 'parquet' && (
        <OptionField name="row-group-size" label="Rows in a row group" usual="Default" />
      )}
      {format?.writer === 'xlsx' && <OptionField name={`${prefix}sheet`} label="Sheet" />}
      {format?.writer === 'delimited' && (
        <>
          <OptionField name={`${prefix}delimiter`} label="Delimiter" usual="Default" choices={DELIMITERS} />
          <OptionField name={`${prefix}header`} label="Header" usual="Default" choices={YES_NO} />
          <OptionField name={`${prefix}quote`} label="Quote" usual="Default" choices={QUOTES} />
          <OptionField name={`${prefix}null`} label="NULL as" usual="Default" />
        </>
      )}
      <OptionField name="timezone" label="Zone of zoneless values" usual="UTC" />
      <OptionField name="overwrite" label="Overwrite when run as a saved job or a command" />
    </>
  );
}

export function JobOptions(): ReactNode {
  const { source, target, resources } = useSpec();
  const trigger = (
    <Button tone="quiet" icon={SlidersHorizontal}>
      Options
    </Button>
  );
  return (
    <Popover label="Job options" trigger={trigger}>
      <div className="stack">
        <Form>
          {target.kind === 'table' ? (
            <TableOptions mode={target.mode} />
          ) : (
            <FileOptions target={target} prefix={source.kind === 'files' ? 'to-' : ''} />
          )}
          <OptionField name="verify" label="Verify checksums before committing" />
        </Form>
        <Disclosure title="Resources" initiallyOpen={resources !== undefined}>
          <Form>
            <ResourceFields value={resources} onChange={(next) => edit((spec) => ({ ...spec, resources: next }))} />
          </Form>
        </Disclosure>
      </div>
    </Popover>
  );
}
