import type { JobSpec } from '../model/job.ts';

function lastName(location: string): string {
  const path = /^https?:/i.test(location) ? location.replace(/\?.*/s, '') : location;
  return path.split(/[/\\]/).findLast(Boolean) ?? path;
}

function sourceTitle(source: JobSpec['source']): string {
  if (source.kind === 'query') return 'query';
  if (source.kind === 'database') return source.table ?? source.schema ?? 'query';
  const [first = '', ...others] = source.locations;
  return (first === '-' ? 'standard input' : lastName(first)) + (others.length > 0 ? ` and ${others.length} more` : '');
}

export function titleOf({ name, source, target, check }: JobSpec): string {
  const destination =
    target.kind === 'table' ? target.table : lastName(target.location).replace(/^-$/, 'standard output');
  return (check ? 'Check ' : '') + (name ?? `${sourceTitle(source)} → ${destination}`);
}
