/**
 * Sets V8's flags for the worker and its threads. Under any flag Node.js compiles its own modules anew, so those that
 * most jobs need are loaded first, and the flags are not on the command line.
 */

import { setFlagsFromString } from 'node:v8';

const V8_FLAGS = [
  // Blocks are buffers outside the heap, and by default every 64 MB of them starts a full collection.
  '--external-memory-accounted-in-global-limit',
  '--heap-growing-percent=40',
  // Dead buffers are freed after every 32 MB of new ones, in place of 128 MB.
  '--scavenger-max-new-space-capacity-mb=8',
  // Maglev's code takes some reads and writes of a DataView for out of bounds, and V8 then never inlines them again.
  '--no-maglev',
];

for (const name of ['crypto', 'dns', 'fs/promises', 'perf_hooks', 'timers/promises', 'tls', 'zlib'])
  process.getBuiltinModule(name);
// PostgreSQL's login uses it.
void crypto.subtle;
for (const flag of V8_FLAGS) setFlagsFromString(flag);
