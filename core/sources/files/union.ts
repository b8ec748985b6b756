/** Many files as one source: their columns matched by name, and their blocks in turn. */

import type { Block } from '../../codec/block.ts';
import { commonNames } from '../../formats/column-names.ts';
import { filesFrom, type Source } from '../../formats/source.ts';
import { ambiguous } from '../../formats/text/errors.ts';
import { advice, option, sumNotes } from '../../model/advice.ts';
import { cachedAmong, memoized } from '../../model/cached.ts';
import { nullable } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { counted } from '../../model/counted.ts';
import { SluiceError } from '../../model/errors.ts';
import type { SourceDescription } from '../../model/inspection.ts';
import type { Dialect } from '../../model/job-spec.ts';
import { sumChanges, sumReadings } from '../../model/result.ts';
import { widen } from './widen.ts';

const KEPT_SCHEMAS = 32;

function assertNamedAlike(descriptions: SourceDescription[]): void {
  const [named, unnamed] = [true, false].map((flag) => descriptions.find((each) => each.named === flag)?.files[0]?.url);
  if (!named || !unnamed) return;
  const message = `${named} seems to begin with a header, and ${unnamed} does not.`;
  const hint = advice`Say which is so for all of them, with ${option('header', 'true')} or ${option('header', 'false')}.`;
  throw ambiguous(message, hint, 'header', ['true', 'false'], { file: unnamed });
}

/** Without names, nothing says which of the columns a narrower file lacks. */
function assertOneWidth(descriptions: SourceDescription[]): void {
  const [first, ...others] = descriptions.filter(({ named, rows }) => !named && rows !== 0);
  const odd = others.find(({ columns }) => columns.length !== first!.columns.length);
  if (!odd) return;
  const widthOf = ({ files, columns }: SourceDescription): string =>
    `${files[0]?.url} has ${counted(columns.length, 'column')}`;
  throw new SluiceError(
    'column_mismatch',
    `${widthOf(first!)} and ${widthOf(odd)}, and no header says which are which.`,
    'Import the files of each layout in a job of their own.',
    { file: odd.files[0]?.url },
  );
}

/** Every file's columns, in the order in which they first appear. One that a file lacks may be NULL. */
function unionOf(descriptions: SourceDescription[]): Column[] {
  const columns = new Map<string, { column: Column; files: number }>();
  for (const column of descriptions.flatMap((each) => each.columns)) {
    const known = columns.get(column.name);
    columns.set(
      column.name,
      known ? { column: widen(known.column, column), files: known.files + 1 } : { column, files: 1 },
    );
  }
  return [...columns.values()].map(({ column, files }) =>
    files < descriptions.length ? { ...column, type: nullable(column.type) } : column,
  );
}

/** The first file's, without a way of reading that files of another kind do not share. */
function dialectOf([first, ...others]: SourceDescription[]): Dialect | undefined {
  if (!first!.dialect) return undefined;
  const shared = { ...first!.dialect };
  for (const key of ['escape', 'null', 'recordsKey'] as const)
    if (others.some(({ dialect }) => String(dialect?.[key]) !== String(shared[key]))) delete shared[key];
  return shared;
}

function describe(sources: Source[]): SourceDescription {
  const all = sources.map((source) => source.description);
  const filled = all.filter((each) => each.columns.length > 0);
  const total = (key: 'bytes' | 'rows'): number | undefined =>
    all.every((each) => each[key] !== undefined) ? all.reduce((sum, each) => sum + each[key]!, 0) : undefined;
  const malformed = all.flatMap((each) => each.malformed ?? []);
  assertNamedAlike(filled);
  assertOneWidth(filled);
  return {
    ...(filled[0] ?? all[0]!),
    columns: unionOf(filled),
    dialect: dialectOf(filled[0] ? filled : all),
    files: all.flatMap((each) => each.files),
    bytes: total('bytes'),
    rows: total('rows'),
    malformed: malformed[0] && { ...malformed[0], count: malformed.reduce((sum, { count }) => sum + count, 0) },
    notes: sumNotes(all.flatMap((each) => each.notes ?? [])) ?? [],
  };
}

/** Files may have the very same columns, which need not be spelled to be compared. */
function areSame(a: Column[], b: Column[]): boolean {
  return a === b || (a.length === b.length && a.every((column, at) => column === b[at]));
}

/**
 * Gives files of one schema the very same array of columns, so that what is built for one serves all. It is a
 * copy and only the latest are kept, because what later stages build lives as long as the array does.
 */
export function columnSharer(): (own: Column[]) => Column[] {
  const bySchema = new Map<string, Column[]>();
  let last: { own: Column[]; shared: Column[] } | undefined;
  return (own) => {
    if (!last || !areSame(own, last.own))
      last = { own, shared: cachedAmong(KEPT_SCHEMAS, bySchema, JSON.stringify(own), () => [...own]) };
    return last.shared;
  };
}

/** Each part's blocks in turn. The next few fetch their first block meanwhile, which hides a store's delay. */
export async function* inTurn<Part>(
  parts: Part[],
  read: (part: Part) => AsyncIterable<Block>,
  concurrency: number,
): AsyncGenerator<Block> {
  const waiting = parts.values();
  const begun: { blocks: AsyncIterator<Block>; first: Promise<IteratorResult<Block>> }[] = [];
  function begin(): void {
    for (const part of waiting.take(concurrency - begun.length)) {
      const blocks = read(part)[Symbol.asyncIterator]();
      const first = blocks.next();
      // Its turn will come, and the error with it.
      first.catch(() => undefined);
      begun.push({ blocks, first });
    }
  }
  try {
    for (begin(); begun[0]; begun.shift(), begin()) {
      for (let next = await begun[0].first; !next.done; next = await begun[0].blocks.next()) yield next.value;
    }
  } finally {
    await Promise.allSettled(begun.map(({ blocks }) => blocks.return?.()));
  }
}

/** What a query sees of the columns. */
function schemaOf({ columns }: SourceDescription): string {
  return JSON.stringify(columns.map(({ pgOrigin: _, ...column }) => column));
}

/** Many files as one source. Each is read by its own schema, and its blocks say what that is. */
export function unite(files: Source[], concurrency: number): Source {
  if (files.length === 1) return files[0]!;
  const nameOf = commonNames(files.map(({ description }) => description.columns.map(({ name }) => name)));
  const sources = files.map((file) => renamed(file, nameOf));
  const description = describe(sources);
  const share = columnSharer();
  const usesEngine = sources.some((source) => source.usesEngine);
  const schema = schemaOf(description);
  const isLikeLast = (at: number): boolean =>
    at > 0 && areSame(sources[at]!.description.columns, sources[at - 1]!.description.columns);
  const alike = sources.every(
    (source, at) => source.views && (isLikeLast(at) || schemaOf(source.description) === schema),
  );
  return {
    description,
    usesEngine,
    seeks: sources.every((source) => source.seeks),
    views: alike ? sources.flatMap((source) => source.views ?? []) : undefined,
    inputChanges: () => sumChanges(...sources.map((source) => source.inputChanges?.())),
    readings: () => sumReadings(sources.flatMap((source) => source.readings?.() ?? [])),
    close: async () => void (await Promise.all(sources.map((source) => source.close?.()))),
    async *blocks(options = {}) {
      let missing = options.limit ?? Number.POSITIVE_INFINITY;
      const { files: later, start } = filesFrom(sources, ({ description }) => description.rows!, options.start);
      const read = (source: Source): AsyncIterable<Block> =>
        source.blocks({ ...options, start: source === later[0] ? start : 0 });
      for await (const block of inTurn(later, read, usesEngine || options.limit ? 1 : concurrency)) {
        yield { ...block, columns: share(block.columns) };
        missing -= block.rows;
        if (missing <= 0) return;
      }
    },
  };
}

/** The file with its columns under the names that all the files share. */
function renamed(source: Source, nameOf: (name: string) => string): Source {
  const { description } = source;
  const ownNames = new Map(description.columns.map(({ name }) => [nameOf(name), name]));
  const changed = [...ownNames].filter(([common, own]) => common !== own);
  if (changed.length === 0) return source;
  const notes = changed.map(
    ([common, own]) => `The columns "${common}" and "${own}" of different files are read as one.`,
  );
  const viewOf = memoized((own: Column[]) => own.map((column) => ({ ...column, name: nameOf(column.name) })));
  return {
    ...source,
    description: {
      ...description,
      columns: viewOf(description.columns),
      notes: [...(description.notes ?? []), ...notes],
    },
    views: undefined,
    async *blocks(options = {}) {
      const columns = options.columns?.map((name) => ownNames.get(name) ?? name);
      for await (const block of source.blocks({ ...options, columns }))
        yield { ...block, columns: viewOf(block.columns) };
    },
  };
}
