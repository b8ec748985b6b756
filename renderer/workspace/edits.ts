import type { Fix } from '../../core/model/errors.ts';
import { type JobSpec, jobSpecSchema } from '../../core/model/job.ts';
import type { ColumnChoice } from '../../core/model/mapping-spec.ts';
import { asFlag, buildJob, type JobOption, optionsFor, parseOptions } from '../../core/model/options.ts';

/** Each of these gives a changed copy of a job. */

export function withChoices(spec: JobSpec, changes: ColumnChoice[]): JobSpec {
  const choices = new Map(spec.mapping?.columns?.map((choice) => [choice.source, choice]));
  for (const change of changes) choices.set(change.source, { ...choices.get(change.source), ...change });
  const columns = [...choices.values()].filter(({ source: _, ...set }) =>
    Object.values(set).some((value) => value !== undefined),
  );
  return { ...spec, mapping: { ...spec.mapping, columns } };
}

/** A key names the target's columns, so it follows a column that is renamed. */
export function withKeyRenamed(spec: JobSpec, renamed: Map<string, string>): JobSpec {
  if (spec.target.kind !== 'table' || !spec.target.key) return spec;
  return { ...spec, target: { ...spec.target, key: spec.target.key.map((name) => renamed.get(name) ?? name) } };
}

export function findOption(spec: JobSpec, name: string): JobOption | undefined {
  return optionsFor(spec.source.kind, spec.target.kind).find((option) => option.name === name);
}

/** Sets an option as the command line would, in place of what it held. No texts leave it unset. */
export function withOption(spec: JobSpec, option: JobOption, texts: string[]): JobSpec {
  const unsetting = { ...option, value: { ...option.value, read: () => undefined } };
  const unset = parseOptions(jobSpecSchema, spec, [[option.name, '']], [unsetting], asFlag);
  return buildJob(
    unset,
    texts.map((text) => [option.name, text]),
    asFlag,
  );
}

interface Remedy {
  label: string;
  apply(spec: JobSpec): JobSpec;
}

const ANSWERS: Record<string, string> = {
  'date-order dmy': 'Day first',
  'date-order mdy': 'Month first',
  'date-order ymd': 'Year first',
  'mode create': 'Create it',
  'mode append': 'Append',
  'mode replace': 'Replace',
  'mode upsert': 'Upsert',
  'header true': 'First row is a header',
  'header false': 'No header',
  'ignore-extra true': 'Leave extra columns out',
};

export function remediesOf(fixes: Fix[] = []): Remedy[] {
  return fixes.flatMap((fix): Remedy[] => {
    switch (fix.kind) {
      case 'allowLoss':
        return [
          { label: 'Accept the loss', apply: (spec) => withChoices(spec, [{ source: fix.column, allowLoss: true }]) },
        ];
      case 'type':
        return [
          { label: `Use ${fix.type}`, apply: (spec) => withChoices(spec, [{ source: fix.column, type: fix.type }]) },
        ];
      default:
        return fix.answers.map((answer) => ({
          label: ANSWERS[`${fix.option} ${answer}`] ?? `Set ${fix.option} to ${answer}`,
          apply: (spec) => buildJob(spec, [[fix.option, answer]], asFlag),
        }));
    }
  });
}
