import type { ReactNode } from 'react';
import type { Resources } from '../../core/model/job-spec.ts';
import { useConnections } from '../connections/connections-store.ts';
import { NumberField, SelectField } from '../ui/form.tsx';
import type { Option } from '../ui/inputs.tsx';
import { useAppInfo } from './settings-store.ts';

const MEGABYTE = 2 ** 20;
const LOCAL_ENGINES: Record<string, string> = { native: 'Native', wasm: 'WebAssembly' };

interface ResourceFieldsProps {
  value: Resources | undefined;
  onChange(value: Resources): void;
}

export function ResourceFields({ value = {}, onChange }: ResourceFieldsProps): ReactNode {
  const servers = useConnections().connections.filter(({ kind }) => kind === 'clickhouse');
  const { engine } = useAppInfo();
  const engines: Option<string | undefined>[] = [
    [undefined, `Default (${LOCAL_ENGINES[engine] ?? engine})`],
    ...Object.entries(LOCAL_ENGINES),
    ...servers.map(({ name }): Option<string> => [name, `Remote: ${name}`]),
  ];
  const bind = <K extends keyof Resources>(key: K) => ({
    value: value[key],
    onChange: (next: Resources[K]): void => onChange({ ...value, [key]: next }),
  });
  return (
    <>
      <SelectField label="Engine" options={engines} {...bind('engine')} />
      <NumberField label="Lanes" placeholder="Up to 4" min={1} max={32} {...bind('lanes')} />
      <NumberField label="Memory limit (MB)" placeholder="None" unit={MEGABYTE} {...bind('maxMemory')} />
      <NumberField label="Threads" placeholder="As the cores allow" {...bind('maxThreads')} />
      <NumberField label="Parsing threads" placeholder="As the engine chooses" {...bind('maxParsingThreads')} />
    </>
  );
}
