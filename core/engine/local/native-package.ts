import { createRequire } from 'node:module';
import { once } from '../../model/cached.ts';
import type { TaskContext } from '../../model/context.ts';

const NATIVE_PACKAGE = `@chdb/lib-${process.platform}-${process.arch}${process.platform === 'linux' ? '-gnu' : ''}`;
const loader = createRequire(import.meta.url);

export const isNativeInstalled = once((): boolean => {
  try {
    return Boolean(loader.resolve(NATIVE_PACKAGE));
  } catch {
    return false;
  }
});

export function loadNativePackage(): void {
  loader(NATIVE_PACKAGE);
}

export function namesEngine({ resources }: TaskContext): boolean {
  return (resources.engine ?? 'auto') !== 'auto';
}

/**
 * Whether the engine reads and writes flat columns: the native one does, and any that the user named.
 * The WebAssembly engine takes 1.4 s and 500 MB to start, and is then no faster than Sluice's own pages.
 */
export function prefersEngine(context: TaskContext): boolean {
  return namesEngine(context) || isNativeInstalled();
}

/** Whether reading a whole file needs the engine, as its reader or as the second one under Verify. */
export function readsWithEngine(context: TaskContext): boolean {
  return prefersEngine(context) || Boolean(context.verifying);
}
