/**
 * V8 starts a full collection when memory has grown by a share of what was alive. A job keeps little alive and makes many
 * buffers, so that would be every few blocks. A buffer that is never touched counts as alive, and takes no memory.
 */

const BALLAST_BYTES = 64 << 20;
/** It brings on two small collections, which a short job is spared. */
const DELAY_MILLISECONDS = 400;

const held: { timer?: NodeJS.Timeout; ballast?: ArrayBuffer } = {};

export function addBallast(): void {
  const add = (): void => {
    held.ballast ??= new ArrayBuffer(BALLAST_BYTES);
  };
  clearTimeout(held.timer);
  held.timer = setTimeout(add, DELAY_MILLISECONDS).unref();
}

export function dropBallast(): void {
  clearTimeout(held.timer);
  held.ballast = undefined;
}
