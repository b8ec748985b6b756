import type { ReactNode } from 'react';
import type { JobSpec } from '../../core/model/job.ts';
import { NAMES, splitOutside } from '../../core/model/option-values.ts';
import { type JobOption, optionsOf } from '../../core/model/options.ts';
import { OPTION_LABELS, type OptionName } from '../text/option-labels.ts';
import { CheckField, Field } from '../ui/form.tsx';
import { asOptions, type Option, Select, TextInput } from '../ui/inputs.tsx';
import { attempt } from '../ui/toast.tsx';
import { edit, useSpec } from './draft-store.ts';
import { findOption, withOption } from './edits.ts';

export interface OptionProps {
  /** As on the command line. An option that this kind of job lacks renders nothing. */
  name: OptionName;
  /** The option is one that files have at either end of a job, and the target's is meant. */
  ofTarget?: boolean;
  /** Words that follow the option's name in its label. */
  detail?: string;
  choices?: readonly Option<string>[];
  /** What applies while the option is unset. */
  usual?: string;
  /** Part of a job, holding what reading the source detected. */
  detected?: unknown;
  wide?: boolean;
  /** The job would refuse or ignore it, so it shows only while it is set, to be cleared. */
  unavailable?: boolean;
}

/** How an option that the command line repeats fits into one field. */
const REPEATED: Record<string, { join(texts: string[]): string; split(text: string): string[] }> = {
  null: { join: (texts) => NAMES.write(texts).join(), split: (text) => NAMES.read(text, undefined) },
  index: { join: (texts) => texts.join('; '), split: (text) => splitOutside(text, ';') },
};

function textOf(data: unknown, option: JobOption): string | undefined {
  const texts = optionsOf(data, [option]).map(([, text]) => text);
  return texts.length === 0 ? undefined : (REPEATED[option.name]?.join(texts) ?? texts.join(', '));
}

function setOption(option: JobOption, text: string | undefined): void {
  const texts = (): string[] => (text === undefined ? [] : (REPEATED[option.name]?.split(text) ?? [text]));
  attempt(Promise.try(edit, (spec) => withOption(spec, option, texts())));
}

function listedChoices({ value: { argument } }: JobOption): Option<string>[] | undefined {
  return argument?.includes('|') ? asOptions(argument.slice(1, -1).split('|')) : undefined;
}

function optionOf(spec: JobSpec, { name, ofTarget }: OptionProps): JobOption | undefined {
  return findOption(spec, ofTarget && spec.source.kind === 'files' ? `to-${name}` : name);
}

export function OptionInput({ id, ...props }: OptionProps & { id: string }): ReactNode {
  const { choices, usual, detected } = props;
  const spec = useSpec();
  const option = optionOf(spec, props);
  if (!option) return null;
  const value = textOf(spec, option);
  const found = value === undefined ? textOf(detected, option) : undefined;
  const offered = choices ?? listedChoices(option);
  if (!offered) {
    return (
      <TextInput
        id={id}
        title={option.summary}
        commit="leave"
        placeholder={found ?? usual}
        value={value}
        onChange={(text) => setOption(option, text || undefined)}
      />
    );
  }
  const foundLabel = offered.find(([each]) => each === found)?.[1] ?? found;
  const unset: Option<undefined> = [undefined, foundLabel ? `${foundLabel} (auto)` : (usual ?? 'Auto')];
  return (
    <Select<string | undefined>
      id={id}
      options={[unset, ...offered]}
      value={value}
      onChange={(text) => setOption(option, text)}
    />
  );
}

/** The control for one of a job's options, read and written as the command line does it. */
export function OptionField(props: OptionProps): ReactNode {
  const spec = useSpec();
  const option = optionOf(spec, props);
  if (!option || (props.unavailable && textOf(spec, option) === undefined)) return null;
  const label = [OPTION_LABELS[props.name], props.detail].join(' ').trim();
  if (option.value.argument === undefined && !props.choices) {
    return (
      <CheckField
        checked={textOf(spec, option) === 'true'}
        onChange={(on) => setOption(option, on ? 'true' : undefined)}
      >
        {label}
      </CheckField>
    );
  }
  return (
    <Field label={label} wide={props.wide}>
      {(id) => <OptionInput id={id} {...props} />}
    </Field>
  );
}
