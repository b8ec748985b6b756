import { SlidersHorizontal } from 'lucide-react';
import { type ReactNode, useId } from 'react';
import { findFormat } from '../../core/model/formats.ts';
import type { SourceDescription } from '../../core/model/inspection.ts';
import type { FileSource } from '../../core/model/source-spec.ts';
import { isRemote } from '../text/locations.ts';
import { OPTION_LABELS } from '../text/option-labels.ts';
import { Button } from '../ui/button.tsx';
import { Form } from '../ui/form.tsx';
import { asOptions } from '../ui/inputs.tsx';
import { Popover } from '../ui/menu.tsx';
import {
  ALL_COMPRESSIONS,
  DATE_ORDERS,
  DECIMAL_MARKS,
  DELIMITERS,
  ENCODINGS,
  ESCAPES,
  QUOTES,
  READ_FORMATS,
  YES_NO,
} from '../workspace/option-choices.ts';
import { OptionField, OptionInput, type OptionProps } from '../workspace/option-control.tsx';
import styles from './preview.module.css';

function Inline({ width, ...props }: OptionProps & { width: number }): ReactNode {
  const id = useId();
  return (
    <span className={styles.inline} style={{ gridTemplateColumns: `auto ${width}px` }}>
      <label htmlFor={id}>{OPTION_LABELS[props.name]}</label>
      <OptionInput id={id} {...props} />
    </span>
  );
}

/** They stay on screen when the file cannot be read, since they are how the user mends that. */
export function DialectControls({
  source,
  description,
}: {
  source: FileSource;
  description?: SourceDescription;
}): ReactNode {
  const detected = { source: description };
  const format = findFormat(source.format ?? description?.format, source.locations[0]);
  const reader = format?.reader;
  const isText = reader === 'delimited' || reader === 'json' || reader === 'xlsx';
  const trigger = (
    <Button tone="quiet" icon={SlidersHorizontal}>
      More
    </Button>
  );
  return (
    <>
      <Inline name="format" width={132} choices={READ_FORMATS} detected={detected} />
      {reader === 'xlsx' && (
        <Inline name="sheet" width={150} choices={asOptions(description?.sheets ?? [])} detected={detected} />
      )}
      {reader === 'delimited' && <Inline name="delimiter" width={136} choices={DELIMITERS} detected={detected} />}
      {(reader === 'delimited' || reader === 'xlsx') && (
        <Inline name="header" width={98} choices={YES_NO} detected={detected} />
      )}
      {(reader === 'delimited' || reader === 'json') && (
        <Inline name="encoding" width={120} choices={ENCODINGS} detected={detected} />
      )}
      <Popover label="Reading options" trigger={trigger}>
        <Form>
          {reader === 'delimited' && (
            <>
              <OptionField name="quote" choices={QUOTES} detected={detected} />
              <OptionField name="escape" choices={ESCAPES} detected={detected} />
              <OptionField name="delimiter" detail="(any text)" />
            </>
          )}
          {reader === 'json' && (
            <>
              <OptionField name="records-key" detected={detected} />
              <OptionField name="paths" usual="event.meta.x" />
            </>
          )}
          {isText && (
            <>
              {reader !== 'json' && <OptionField name="skip-rows" usual="0" detected={detected} />}
              {reader !== 'json' && <OptionField name="empty-rows" />}
              <OptionField name="null" usual="NA, NULL" />
              <OptionField name="date-order" choices={DATE_ORDERS} detected={detected} />
              <OptionField name="decimal-mark" choices={DECIMAL_MARKS} detected={detected} />
            </>
          )}
          {reader === 'lake' && <OptionField name="snapshot" usual="The current one" />}
          <OptionField name="compression" choices={ALL_COMPRESSIONS} detected={detected} />
          <OptionField name="file-column" usual="None" />
          {source.locations.some(isRemote) && <OptionField name="timeout" usual="30000 ms" />}
          <OptionField wide name="structure" usual="id Int64, name String" />
        </Form>
      </Popover>
    </>
  );
}
