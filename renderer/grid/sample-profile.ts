import type { ColumnProfile, PreviewRows } from '../../core/model/inspection.ts';

const BARS = 12;
const DATE = /^\d{4}-\d\d-\d\d/;

export function isNumericType(type = ''): boolean {
  return /^(U?Int\d|B?Float|Decimal|smallint|integer|bigint|numeric|real|double|money)[^[]*$/.test(type);
}

function spread(values: string[], measure: (value: string) => number): ColumnProfile['histogram'] {
  const points = values.map((label) => ({ label, at: measure(label) })).filter(({ at }) => Number.isFinite(at));
  points.sort((a, b) => a.at - b.at);
  const least = points[0]?.at ?? 0;
  const range = (points.at(-1)?.at ?? 0) - least || 1;
  const bars = Array.from({ length: points.length > 0 ? BARS : 0 }, () => ({ label: '', count: 0 }));
  for (const { label, at } of points) {
    const bar = bars[Math.min(BARS - 1, Math.floor(((at - least) / range) * BARS))]!;
    bar.label ||= `from ${label}`;
    bar.count++;
  }
  return bars;
}

/** The profile of the rows on screen: a spread for numbers and dates, the commonest values for the rest. */
export function sampleProfile(
  rows: PreviewRows,
  index: number,
  { name, type }: { name: string; type?: string },
): ColumnProfile {
  const values = rows.map((row) => row[index]).filter((value) => typeof value === 'string');
  const groups = [...Map.groupBy(values, (value) => value)].map(([label, { length }]) => ({ label, count: length }));
  const measure = isNumericType(type) ? Number : values.every((value) => DATE.test(value)) ? Date.parse : undefined;
  const histogram =
    measure && groups.length > BARS ? spread(values, measure) : groups.sort((a, b) => b.count - a.count).slice(0, BARS);
  return { column: name, rows: rows.length, nulls: rows.length - values.length, distinct: groups.length, histogram };
}
