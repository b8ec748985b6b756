import type { ReactNode } from 'react';
import { pairs } from '../../core/model/option-values.ts';
import { CheckField, NumberField, SelectField, TextField } from '../ui/form.tsx';
import { asOptions } from '../ui/inputs.tsx';
import { attempt } from '../ui/toast.tsx';
import type { FieldSpec } from './connection-kinds.ts';

const PAIRS = pairs('name=value');

interface ConnectionFieldProps {
  spec: FieldSpec;
  value: unknown;
  /** The connection is saved, so an empty secret stands for the stored one. */
  saved: boolean;
  onChange(value: unknown): void;
}

export function ConnectionField({ spec, value, saved, onChange }: ConnectionFieldProps): ReactNode {
  const common = { label: spec.label, wide: spec.wide, onChange };
  const typed = { ...common, placeholder: spec.placeholder };
  switch (spec.input) {
    case 'secret':
      return <TextField {...common} type="password" placeholder={saved ? 'Unchanged' : ''} value={value as string} />;
    case 'number':
      return <NumberField {...typed} value={value as number} />;
    case 'pairs':
      return (
        <TextField
          {...typed}
          commit="leave"
          value={PAIRS.write((value ?? {}) as Record<string, string>).join(', ')}
          onChange={(text) => attempt(Promise.try(() => onChange(text && PAIRS.read(text, undefined))))}
        />
      );
    case 'select':
      return <SelectField {...common} value={value} options={[[undefined, 'Default'], ...asOptions(spec.options)]} />;
    case 'check':
      return (
        <CheckField checked={Boolean(value ?? spec.usual)} onChange={onChange}>
          {spec.label}
        </CheckField>
      );
    default:
      return <TextField {...typed} value={value as string} />;
  }
}
