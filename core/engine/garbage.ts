import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { once } from '../model/cached.ts';

const collector = once((): (() => void) => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  // Cached bytecode is good only under the flags that it was made with.
  setFlagsFromString('--no-expose-gc');
  return collect;
});

/** Frees dead buffers that others may have seen, and so cannot be released. It takes some milliseconds. */
export function collectGarbage(): void {
  collector()();
}
