import prettyBytes from 'pretty-bytes';
import prettyMs from 'pretty-ms';

const whole = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const moment = new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeStyle: 'short', hourCycle: 'h23' });
const clock = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });

export const formatCount = (count: number): string => whole.format(count);
export const formatRoughly = (count: number): string => compact.format(Math.round(count));
export const formatBytes = (bytes: number): string => prettyBytes(bytes);
export const formatDuration = (milliseconds: number): string => prettyMs(milliseconds);
export const formatMoment = (milliseconds: number): string => moment.format(milliseconds);
export const formatClock = (milliseconds: number): string => clock.format(milliseconds);

/** Never rounds a little to 0% or nearly all to 100%. */
export function formatShare(share: number): string {
  if (share > 0 && share < 0.01) return '<1%';
  return share > 0.99 && share < 1 ? '>99%' : `${Math.round(share * 100)}%`;
}

export function dotted(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' · ');
}
