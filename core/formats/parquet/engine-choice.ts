import { availableParallelism } from 'node:os';
import { isNativeInstalled } from '../../engine/local.ts';
import type { TaskContext } from '../../model/context.ts';

// The WebAssembly engine takes 1.4 s and 500 MB to start, and is then no faster than Sluice's own pages.

/** A file this small is decoded in less time than the native engine takes to set up one query. */
const SMALL_FILE = 1 << 18;
/** On a file this large, and with a core to spare, the WebAssembly engine repays its start by working beside the encoder. */
const LARGE_FILE = 1 << 28;

function isNamed({ resources }: TaskContext): boolean {
  return (resources.engine ?? 'auto') !== 'auto';
}

/** Whether the engine reads a Parquet file of this size. One that the user named always does. */
export function needsEngine(size: number, context: TaskContext): boolean {
  if (isNamed(context)) return true;
  return size > SMALL_FILE && (isNativeInstalled() || (size > LARGE_FILE && availableParallelism() > 2));
}

/** Whether the engine writes even flat columns. */
export function prefersEngine(context: TaskContext): boolean {
  return isNamed(context) || isNativeInstalled();
}
