/** A thread of the worker's pool. It loads only the code of the work that it is given. */

import { parentPort } from 'node:worker_threads';
import type { Parcel, Step, ThreadAnswer, ThreadRequest, ThreadWork, WorkName } from '../../threads/work.ts';
import { addBallast } from './ballast.ts';

const WORK: Record<WorkName, () => Promise<ThreadWork>> = {
  'split-text': async () => (await import('../../formats/delimited/threads.ts')).splitRanges,
  'decode-parquet': async () => (await import('../../formats/parquet/threads.ts')).decodeGroups,
  'encode-rows': async () => (await import('../../threads/encode-rows.ts')).encodeRows,
  'parse-cells': async () => (await import('../../sinks/conversion-threads.ts')).parseCells,
};

const steps = new Map<number, Step>();

function answer(output?: Parcel): void {
  parentPort!.postMessage({ output } satisfies ThreadAnswer, output?.moved);
}

/** The job's own thread takes a step that failed here again, and reports what it meets. */
async function attempt(share: number, input: Parcel): Promise<Parcel | undefined> {
  try {
    return await steps.get(share)!(input as never);
  } catch {
    return undefined;
  } finally {
    // No output points into its input, which would otherwise wait for a collection.
    for (const buffer of input.moved) buffer.transfer(0);
  }
}

async function receive(request: ThreadRequest): Promise<void> {
  if (request.kind === 'step') answer(await attempt(request.share, request.input));
  else if (request.kind === 'close') steps.delete(request.share);
  else steps.set(request.share, await (await WORK[request.name]()).open(request.setup as never));
}

let received = Promise.resolve();
parentPort!.on('message', (request: ThreadRequest) => {
  received = received.then(() => receive(request));
});
addBallast();
answer();
