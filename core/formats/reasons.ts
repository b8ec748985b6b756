import { bareType, type ChType, type Meaning } from '../model/ch-type.ts';

const REASONS: Record<Meaning | 'time', string> = {
  binary: 'The file marks these values as bytes, not text.',
  json: 'The file marks these values as JSON.',
  wkb: 'The file marks these values as geometry.',
  zoneless: 'The file says that these timestamps have no time zone.',
  interval: 'The file marks these values as intervals.',
  time: 'The file marks these values as times of day.',
};

/** Why a column of this type departs from what the engine would have made of it, if it does. */
export function reasonFor(type: ChType): string | undefined {
  const bare = bareType(type);
  if (bare.kind === 'Array') return reasonFor(bare.item);
  const departure = bare.kind === 'Time64' ? 'time' : bare.meaning;
  return departure && REASONS[departure];
}
