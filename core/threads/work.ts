/** What a job's thread and its pool agree on. */

export type WorkName = 'split-text' | 'decode-parquet' | 'encode-rows' | 'parse-cells';

/** An input or an output. It is cloned, but for the buffers in `moved`, which its sender loses. */
export interface Parcel {
  moved: ArrayBuffer[];
}

export type Step<Input = never, Output = Parcel> = (input: Input) => Promise<Output | undefined> | Output | undefined;

/** A step that needs nothing but its input, so that any thread may take it. `core/jobs/worker/thread.ts` lists them. */
export interface ThreadWork<Setup = never, Input extends Parcel = never, Output extends Parcel = Parcel> {
  name: WorkName;
  /** Runs once on each thread. The step declines an input by throwing, or by giving nothing. It may keep no input's buffers. */
  open(setup: Setup): Promise<Step<Input, Output>>;
}

export type ThreadRequest = { share: number } & (
  | { kind: 'open'; name: WorkName; setup: unknown }
  | { kind: 'step'; input: Parcel }
  | { kind: 'close' }
);

/** Answers a step, in the order asked. The first of all says only that the thread has started. */
export type ThreadAnswer = { output?: Parcel };
