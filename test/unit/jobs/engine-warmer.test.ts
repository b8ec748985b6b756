import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { EngineWarmer } from '../../../core/jobs/engine-warmer.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function warming(...names) {
  const warmed = [];
  const worker = (name) => ({ usable: name !== 'dead', run: async () => warmed.push(name) });
  const workers = names.map((name) => name && worker(name));
  const warmer = new EngineWarmer({ taskSetup: async () => ({}) }, () => workers);
  const after = (milliseconds) => vi.advanceTimersByTimeAsync(milliseconds).then(() => warmed);
  return { warmer, after, add: (name) => workers.push(worker(name)) };
}

test('each living worker is warmed once, in a pause of its own', async () => {
  const { warmer, after, add } = warming(undefined, 'dead', 'views', 'shared');
  expect(await after(1000)).toEqual(['views']);
  expect(await after(60_000)).toEqual(['views', 'shared']);
  add('successor');
  warmer.postpone();
  expect(await after(60_000)).toEqual(['views', 'shared', 'successor']);
});

test('none is warmed between frequent requests, or during a long one, even if that fails', async () => {
  const { warmer, after } = warming('shared');
  for (let jump = 0; jump < 10; jump++) {
    expect(await after(900)).toEqual([]);
    await warmer.during(Promise.resolve());
  }
  const { promise, reject } = Promise.withResolvers();
  const long = warmer.during(promise);
  expect(await after(60_000)).toEqual([]);
  reject(new Error('refused'));
  await expect(long).rejects.toThrow('refused');
  expect(await after(1000)).toEqual(['shared']);
});
