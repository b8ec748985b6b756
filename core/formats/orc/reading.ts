import { mapParts } from '../../mapping/nesting.ts';
import { bareType, type ChField, type ChType, isNullable, nullable } from '../../model/ch-type.ts';
import { SluiceError } from '../../model/errors.ts';
import type { StoredFile } from '../../stores/store.ts';
import { damaged } from '../damage.ts';
import type { ReadField } from '../engine/reading.ts';
import { KINDS, type OrcNode, readOrcFooter } from './footer.ts';

const MEANINGS: Record<number, ChType['meaning']> = { [KINDS.binary]: 'binary', [KINDS.timestamp]: 'zoneless' };

/** Nanoseconds reach from 1677 to 2262. This is as far, in milliseconds, less a margin for time zones. */
const NANOSECOND_REACH = 9.223e12;

function nullListError(column: string, file: string, countable: boolean): SluiceError {
  const remedy = countable ? 'To accept that, give the column its Array or Map type in' : 'Leave the column out of';
  return new SluiceError(
    'value_would_change',
    `The column "${column}" of ${file} holds NULL lists or maps, which the engine reads from ORC as empty ones.`,
    `${remedy} --structure. Parquet, Arrow and Avro keep the two apart.`,
    { file, column },
  );
}

/** Timestamps are read in nanoseconds, so that Sluice sees all that it rounds, unless they lie too far for that. */
function withinReach(type: ChType, moments: number[], declared: ChType | undefined): ChType {
  const stated = declared && bareType(declared);
  if (type.kind !== 'DateTime64' || stated?.kind !== 'DateTime64') return type;
  const isNear = moments.length > 0 && moments.every((moment) => Math.abs(moment) < NANOSECOND_REACH);
  return isNear ? type : { ...type, precision: Math.max(stated.precision, 6) };
}

/** The type as the footer states it, and how many of its lists are NULL: NaN where the statistics do not tell. */
function refine(
  wrapped: ChType,
  slots: number,
  declared: ChType | undefined,
  nodes: Iterator<OrcNode, undefined>,
): { type: ChType; nullLists: number } {
  const { kind = 0, hasNull, values = Number.NaN, moments = [] } = nodes.next().value ?? {};
  const isList = kind === KINDS.list || kind === KINDS.map;
  let nullLists = isList && hasNull ? slots - values : 0;
  const bare = mapParts(bareType(wrapped), (part) => {
    const refined = refine(part, isList ? Number.NaN : values, undefined, nodes);
    nullLists += refined.nullLists;
    return refined.type;
  });
  const type = { ...withinReach(bare, moments, declared), meaning: MEANINGS[kind] };
  return { type: isNullable(wrapped) ? nullable(type) : type, nullLists };
}

/** Corrects the engine's columns by the footer. One with NULL lists is refused, or counted if the structure names it. */
export async function refineOrc(file: StoredFile, found: ChField[], declared: ChField[] = []): Promise<ReadField[]> {
  const { nodes } = await readOrcFooter(file).catch((error: unknown) =>
    Promise.reject(damaged(file.url, 'ORC', error)),
  );
  const rows = nodes[0]?.values ?? Number.NaN;
  const rest = nodes.slice(1).values();
  return found.map(({ name, type: engineType }) => {
    const wanted = declared.find((field) => field.name === name)?.type;
    const { type, nullLists } = refine(engineType, rows, wanted, rest);
    const countable = !Number.isNaN(nullLists);
    if (nullLists === 0 || (wanted && countable)) return { name, type, changed: nullLists };
    return { name, type, refusal: nullListError(name, file.url, countable) };
  });
}
