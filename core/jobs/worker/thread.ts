/** A thread of the worker's pool. It loads only the code of the work that it is given. */

import { parentPort } from 'node:worker_threads';
import type { Parcel, ThreadAnswer, ThreadRequest, ThreadWork, WorkName } from '../../threads/work.ts';

const WORK: Record<WorkName, () => Promise<ThreadWork>> = {
  'encode-rows': async () => (await import('../../threads/encode-rows.ts')).encodeRows,
};

const steps = new Map<number, (input: never) => Parcel | undefined>();

function answer(output?: Parcel): void {
  parentPort!.postMessage({ output } satisfies ThreadAnswer, output?.moved);
}

/** The job's own thread takes a step that failed here again, and reports what it meets. */
function attempt(share: number, input: Parcel): Parcel | undefined {
  try {
    return steps.get(share)!(input as never);
  } catch {
    return undefined;
  }
}

async function receive(request: ThreadRequest): Promise<void> {
  if (request.kind === 'step') answer(attempt(request.share, request.input));
  else if (request.kind === 'close') steps.delete(request.share);
  else steps.set(request.share, await (await WORK[request.name]()).open(request.setup as never));
}

let received = Promise.resolve();
parentPort!.on('message', (request: ThreadRequest) => {
  received = received.then(() => receive(request));
});
answer();
