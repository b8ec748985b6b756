import { SlidersHorizontal } from 'lucide-react';
import type { ReactNode } from 'react';
import type { FileTarget } from '../../core/model/file-target.ts';
import { findFormat } from '../../core/model/formats.ts';
import type { JobSpec } from '../../core/model/job.ts';
import { optionsFor, optionsOf } from '../../core/model/options.ts';
import type { TableTarget } from '../../core/model/table-target.ts';
import { isClickHouse } from '../connections/connections-store.ts';
import { ResourceFields } from '../settings/resource-fields.tsx';
import { Button } from '../ui/button.tsx';
import { Disclosure } from '../ui/disclosure.tsx';
import { Form } from '../ui/form.tsx';
import { asOptions } from '../ui/inputs.tsx';
import { Popover } from '../ui/menu.tsx';
import { Tag } from '../ui/states.tsx';
import { edit, useSpec } from '../workspace/draft-store.ts';
import { ALL_COMPRESSIONS, DELIMITERS, QUOTES, YES_NO } from '../workspace/option-choices.ts';
import { OptionField } from '../workspace/option-control.tsx';

function TableOptions({ target: { db, mode = 'create' } }: { target: TableTarget }): ReactNode {
  const inClickHouse = isClickHouse(db);
  return (
    <>
      {mode === 'upsert' && (
        <>
          <OptionField name="on-conflict" usual="Update the row" choices={[['skip', 'Skip the row']]} />
          <OptionField
            name="keep-duplicate"
            usual="Stop"
            choices={[
              ['first', 'Keep the first'],
              ['last', 'Keep the last'],
            ]}
          />
        </>
      )}
      <OptionField wide name="where" unavailable={inClickHouse} usual="A PostgreSQL condition" />
      <OptionField name="rejects" unavailable={inClickHouse} usual="None: stop at a bad row" />
      <OptionField name="max-rejects" unavailable={inClickHouse} usual="Any number" />
      <OptionField
        name="encoding-check"
        usual="Stop"
        choices={[
          ['remove', 'Remove the bytes'],
          ['replace', 'Replace the bytes'],
          ['truncate', 'Cut the value there'],
        ]}
      />
      <OptionField name="timezone" usual="UTC, for values with none" />
      {mode === 'create' && (
        <>
          <OptionField name="index" unavailable={inClickHouse} usual="a, b; c" />
          <OptionField name="storage" unavailable={inClickHouse} usual="fillfactor=90" />
          <OptionField
            name="nested"
            unavailable={inClickHouse}
            usual="jsonb"
            choices={[
              ['text', 'Text arrays'],
              ['composite', 'Composite types'],
            ]}
          />
          <OptionField name="access-method" unavailable={inClickHouse} usual="heap" />
          <OptionField name="structure-only" detail="(no rows)" />
        </>
      )}
    </>
  );
}

function FileOptions({ target }: { target: FileTarget }): ReactNode {
  const format = findFormat(target.format, target.location);
  return (
    <>
      <OptionField
        name="compression"
        ofTarget
        usual="Default"
        choices={format?.codecs ? asOptions(format.codecs) : ALL_COMPRESSIONS}
      />
      <OptionField name="compression-level" usual="Default" />
      <OptionField name="partition-by" usual="year, region" />
      <OptionField name="max-file-size" usual="One file; or 256MB" />
      {format?.writer === 'parquet' && <OptionField name="row-group-size" usual="Default" />}
      {format?.writer === 'xlsx' && <OptionField name="sheet" ofTarget />}
      {format?.writer === 'delimited' && (
        <>
          <OptionField name="delimiter" ofTarget usual="Default" choices={DELIMITERS} />
          <OptionField name="header" ofTarget usual="Default" choices={YES_NO} />
          <OptionField name="quote" ofTarget usual="Default" choices={QUOTES} />
          <OptionField name="null" ofTarget usual="Default" />
        </>
      )}
      <OptionField name="timezone" usual="UTC, for values with none" />
      <OptionField name="overwrite" detail="when run from the command line" />
    </>
  );
}

/** These options have controls of their own, outside the popover. */
const ELSEWHERE = /^(to-)?(format|structure|connection|mode|key|name|expect|ignore-extra)$/;

/** How many of the popover's options are set, so that none acts unseen. */
function countSet(spec: JobSpec): number {
  const options = optionsFor(spec.source.kind, spec.target.kind).filter(
    ({ name, path }) => path[0] !== 'source' && path.join() !== 'mapping' && !ELSEWHERE.test(name),
  );
  return options.filter((option) => optionsOf(spec, [option]).length > 0).length;
}

export function JobOptions(): ReactNode {
  const spec = useSpec();
  const { target, resources } = spec;
  const set = countSet(spec);
  const trigger = (
    <Button tone="quiet" icon={SlidersHorizontal}>
      Options {set > 0 && <Tag tone="accent">{set}</Tag>}
    </Button>
  );
  return (
    <Popover label="Job options" trigger={trigger}>
      <div className="stack">
        <Form>
          {target.kind === 'table' ? <TableOptions target={target} /> : <FileOptions target={target} />}
          <OptionField
            name="verify"
            unavailable={target.kind === 'table' && isClickHouse(target.db)}
            detail="checksums before committing"
          />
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
