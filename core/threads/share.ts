import { setImmediate as nextTurn } from 'node:timers/promises';
import { memoized } from '../model/cached.ts';
import type { TaskContext } from '../model/context.ts';
import { counted } from '../model/counted.ts';
import type { Resources } from '../model/job-spec.ts';
import { type PoolThread, poolThread, threadCount } from './pool.ts';
import type { Parcel, ThreadWork } from './work.ts';

/** A thread takes longer to start than the job takes for this much. */
const BYTES_BEFORE_START = 6 << 20;
/** Of the items that were read and are not yet given. A larger item stays on the job's own thread. */
const HELD_BYTES_PER_THREAD = 32 << 20;
/** A thread has its next input at hand while it answers the last. */
const INPUTS_PER_THREAD = 3;
/** What is held for this many threads keeps the others busy too. */
const MOST_HELD_FOR = 2;

export interface Sharing<Item, Setup, Input extends Parcel, Output extends Parcel> {
  work: ThreadWork<Setup, Input, Output>;
  setup: Setup;
  /** Cores that the job keeps busy in other ways. */
  busyCores?: number;
  /** How many inputs a thread may have waiting. */
  depth?: number;
  /** Zero for an item that is not for a thread. */
  bytesOf(item: Item): number;
  /** It must move nothing that the item needs. If it fails, the item is declined. */
  inputOf(item: Item): Promise<Input> | Input;
}

/** One stage of a job, while it has items that a thread could take. */
interface Stage {
  busyCores: number;
}

/** By the job's resources, from the source to the sink. */
const stagesOf = memoized((_: Resources): Stage[] => []);

/** Steps of one kind would wait behind longer ones of another, so the stages deal the threads out, the sink's first. */
function placesOf(stage: Stage, resources: Resources): number[] {
  const stages = stagesOf(resources);
  const count = threadCount(resources, Math.max(...stages.map(({ busyCores }) => busyCores)));
  const turn = stages.length - 1 - stages.indexOf(stage);
  return Array.from({ length: count }, (_, place) => place).filter((place) => place % stages.length === turn);
}

let shares = 0;

/**
 * Gives the items in their order, each with the output of a step that a thread has taken for it meanwhile. Where none was
 * free, or it declined, the caller takes the step itself. So every error arises in the job's own thread, and in its turn.
 */
export async function* shareWithThreads<Item, Setup, Input extends Parcel, Output extends Parcel>(
  items: AsyncIterable<Item> | Iterable<Item>,
  { work, setup, busyCores = 0, depth = INPUTS_PER_THREAD, bytesOf, inputOf }: Sharing<Item, Setup, Input, Output>,
  { resources, log }: Pick<TaskContext, 'resources' | 'log'>,
): AsyncGenerator<[Item, Output?]> {
  const stage = { busyCores };
  const stages = stagesOf(resources);
  const isAskedFor = Boolean(resources.maxThreads);
  const share = shares++;
  const opened = new Set<PoolThread>();
  const held: { item: Item; bytes: number; output?: Promise<Parcel | undefined> }[] = [];
  const tally = { items: 0, bytes: 0, shared: 0 };

  /** One more is started only when those before it are busy. */
  function freeThread(): PoolThread | undefined {
    const starts = tally.bytes > (isAskedFor ? 0 : BYTES_BEFORE_START);
    let best: PoolThread | undefined;
    for (const place of placesOf(stage, resources)) {
      if (best?.load === 0) break;
      const thread = poolThread(place, starts);
      if (!thread?.isUsable || (thread.state === 'starting' && !isAskedFor)) continue;
      if (thread.load < (best?.load ?? depth)) best = thread;
    }
    return best;
  }

  async function offer(item: Item): Promise<{ output?: Promise<Parcel | undefined> }> {
    const thread = freeThread();
    if (!thread) return {};
    if (!opened.has(thread)) thread.send({ share, kind: 'open', name: work.name, setup });
    opened.add(thread);
    const input = await Promise.try(inputOf, item).catch(() => undefined);
    return { output: input && thread.step(share, input) };
  }

  /** Threads that have retired or failed earn no room, or each pause of a long job would add some. */
  function holdsTooMuch(): boolean {
    const working = Math.min(MOST_HELD_FOR, [...opened].filter(({ isUsable }) => isUsable).length);
    const heldBytes = held.reduce((sum, { bytes }) => sum + bytes, 0);
    return held.length > working * depth * 2 || heldBytes > working * HELD_BYTES_PER_THREAD;
  }

  async function next(): Promise<[Item, Output?]> {
    const { item, output: pending } = held.shift()!;
    const output = (await pending) as Output | undefined;
    tally.items++;
    if (output) tally.shared++;
    return [item, output];
  }

  try {
    for await (const item of items) {
      const bytes = bytesOf(item);
      if (bytes > 0 && !stages.includes(stage)) stages.push(stage);
      // The threads' answers are heard only between turns of the event loop.
      if (opened.size > 0) await nextTurn();
      const isOffered = bytes > 0 && bytes < HELD_BYTES_PER_THREAD && tally.bytes > 0;
      held.push({ item, bytes, ...(isOffered && (await offer(item))) });
      tally.bytes += bytes;
      while (holdsTooMuch()) yield await next();
    }
    while (held.length > 0) yield await next();
  } catch (error) {
    // The items that were read before it may have an earlier one.
    while (held.length > 0) yield await next();
    throw error;
  } finally {
    if (stages.includes(stage)) stages.splice(stages.indexOf(stage), 1);
    for (const thread of opened) thread.send({ share, kind: 'close' });
    if (opened.size > 0) {
      const message = `${work.name}: ${tally.shared} of ${counted(tally.items, 'step')} on ${counted(opened.size, 'other thread')}`;
      log({ level: 'debug', origin: 'job', message });
    }
  }
}
