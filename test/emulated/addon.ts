/**
 * Takes the place of chDB's addon on a host that has none, and passes each call to the x64 addon in an emulated
 * process. A call that must answer at once gives a number for its handle, and its error comes with the next answer.
 */
import { fork } from 'node:child_process';

const waiting = new Map();
let engine: ReturnType<typeof fork> | undefined;
let calls = 0;
/** The calls so far, until the engine has first answered. QEMU now and then crashes while it loads, and gets one more try. */
let firstCalls = [];

function holdOpen() {
  for (const handle of [engine, engine?.channel]) waiting.size > 0 ? handle?.ref() : handle?.unref();
}

function start() {
  const options = { execPath: process.env.SLUICE_EMULATED_NODE, execArgv: [], serialization: 'advanced' };
  return fork(new URL('engine.ts', import.meta.url), { ...options, stdio: ['ignore', 'ignore', 'inherit', 'ipc'] })
    .on('message', ({ id, result, error }) => {
      firstCalls = undefined;
      if (error === undefined) waiting.get(id).resolve(result);
      else waiting.get(id).reject(new Error(error));
      waiting.delete(id);
      holdOpen();
    })
    .on('exit', (code, signal) => {
      const again = signal === 'SIGSEGV' && firstCalls;
      firstCalls = undefined;
      if (again) {
        engine = start();
        for (const call of again) engine.send(call);
        return holdOpen();
      }
      for (const { reject } of waiting.values()) reject(new Error(`The emulated engine ended: ${signal ?? code}`));
      waiting.clear();
      engine = undefined;
    });
}

function send(name, args, waiter?) {
  const id = ++calls;
  engine ??= start();
  if (waiter) waiting.set(id, waiter);
  const call = { id, name, args, answered: Boolean(waiter) };
  firstCalls?.push(call);
  engine.send(call);
  holdOpen();
  return { handle: id };
}

const atOnce =
  (name) =>
  (...args) =>
    send(name, args);
const later =
  (name) =>
  (...args) =>
    new Promise((resolve, reject) => send(name, args, { resolve, reject }));

export const CreateConnection = atOnce('CreateConnection');
export const CloseConnection = atOnce('CloseConnection');
export const StreamQuery = atOnce('StreamQuery');
export const StreamCancel = atOnce('StreamCancel');
export const StreamFetch = later('StreamFetch');
export const QueryAsyncConnection = later('QueryAsyncConnection');
