import type { LogLine } from '../model/job-record.ts';
import { harmless, harmlessLines } from './terminal.ts';

export function logLineText({ at, level, origin, message, params = {}, milliseconds }: LogLine): string {
  const time = new Date(at).toISOString().slice(11, 23);
  const took = milliseconds === undefined ? '' : ` (${Math.round(milliseconds)} ms)`;
  const lines = [
    `${time} ${origin}${level === 'warn' ? ' warning' : ''}${took}: ${harmlessLines(message)}`,
    ...Object.entries(params).map(([name, value]) => harmless(`${name} = ${value}`)),
  ];
  return lines.join('\n').replaceAll('\n', '\n    ');
}
