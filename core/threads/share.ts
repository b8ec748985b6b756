import { setImmediate as nextTurn } from 'node:timers/promises';
import type { TaskContext } from '../model/context.ts';
import { counted } from '../model/counted.ts';
import { type PoolThread, poolThread, threadCount } from './pool.ts';
import type { Parcel, ThreadWork } from './work.ts';

/** A thread takes longer to start than the job takes for this much. */
const BYTES_BEFORE_START = 6 << 20;
/** Of the items that were read and are not yet given. */
const MOST_HELD_BYTES = 48 << 20;
/** A thread has its next input at hand while it answers the last. */
const INPUTS_PER_THREAD = 3;

export interface Sharing<Item, Setup, Input extends Parcel, Output extends Parcel> {
  work: ThreadWork<Setup, Input, Output>;
  setup: Setup;
  /** Cores that the job keeps busy in other ways. */
  busyCores: number;
  /** Zero for an item that is not for a thread. */
  bytesOf(item: Item): number;
  /** It must move nothing that the item needs. */
  inputOf(item: Item): Input;
}

let shares = 0;

/**
 * Gives the items in their order, each with the output of a step that a thread has taken for it meanwhile. Where none was
 * free, or it declined, the caller takes the step itself. So every error arises in the job's own thread, and in its turn.
 */
export async function* shareWithThreads<Item, Setup, Input extends Parcel, Output extends Parcel>(
  items: AsyncIterable<Item>,
  { work, setup, busyCores, bytesOf, inputOf }: Sharing<Item, Setup, Input, Output>,
  { resources, log }: Pick<TaskContext, 'resources' | 'log'>,
): AsyncGenerator<[Item, Output?]> {
  const count = threadCount(resources, busyCores);
  const isAskedFor = Boolean(resources.maxThreads);
  const share = shares++;
  const opened = new Set<PoolThread>();
  const held: { item: Item; bytes: number; output?: Promise<Parcel | undefined> }[] = [];
  const tally = { items: 0, bytes: 0, heldBytes: 0, shared: 0 };

  /** One more is started only when those before it are busy. */
  function freeThread(): PoolThread | undefined {
    const starts = tally.bytes > (isAskedFor ? 0 : BYTES_BEFORE_START);
    let best: PoolThread | undefined;
    for (let place = 0; place < count && best?.load !== 0; place++) {
      const thread = poolThread(place, starts);
      if (!thread?.isUsable || (thread.state === 'starting' && !isAskedFor)) continue;
      if (thread.load < (best?.load ?? INPUTS_PER_THREAD)) best = thread;
    }
    return best;
  }

  function offer(item: Item): Promise<Parcel | undefined> | undefined {
    const thread = freeThread();
    if (!thread) return undefined;
    if (!opened.has(thread)) thread.send({ share, kind: 'open', name: work.name, setup });
    opened.add(thread);
    return thread.step(share, inputOf(item));
  }

  async function next(): Promise<[Item, Output?]> {
    const { item, bytes, output: pending } = held.shift()!;
    const output = (await pending) as Output | undefined;
    tally.heldBytes -= bytes;
    tally.items++;
    if (output) tally.shared++;
    return [item, output];
  }

  try {
    for await (const item of items) {
      const bytes = count > 0 ? bytesOf(item) : 0;
      // The threads' answers are heard only between turns of the event loop.
      if (opened.size > 0) await nextTurn();
      const isOffered = bytes > 0 && bytes < MOST_HELD_BYTES / 2 && tally.bytes > 0;
      held.push({ item, bytes, output: isOffered ? offer(item) : undefined });
      tally.bytes += bytes;
      tally.heldBytes += bytes;
      const mostHeld = opened.size * INPUTS_PER_THREAD * 2;
      while (held.length > mostHeld || tally.heldBytes > MOST_HELD_BYTES) yield await next();
    }
    while (held.length > 0) yield await next();
  } catch (error) {
    // The items that were read before it may have an earlier one.
    while (held.length > 0) yield await next();
    throw error;
  } finally {
    for (const thread of opened) thread.send({ share, kind: 'close' });
    const message = `${work.name}: ${tally.shared} of ${counted(tally.items, 'step')} on ${counted(opened.size, 'other thread')}`;
    if (opened.size > 0) log({ level: 'debug', origin: 'job', message });
  }
}
