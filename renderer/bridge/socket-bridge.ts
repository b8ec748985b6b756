import type { Bridge, Method, Params, Reply, StudioEvent } from '../../core/api/contract.ts';
import type { ErrorReport } from '../../core/model/errors.ts';

type Incoming = { id: number; reply: unknown } | { event: StudioEvent };

export const DISCONNECTED: ErrorReport = {
  code: 'connection_lost',
  message: 'This page is not connected to Sluice.',
  hint: 'Start Sluice again and open the address that it prints.',
};

/** Moves the launch token out of the address bar, to where a reload still finds it. */
function takeToken(): string {
  const given = new URLSearchParams(location.search).get('token');
  if (given) {
    sessionStorage.setItem('token', given);
    history.replaceState(null, '', location.pathname);
  }
  return sessionStorage.getItem('token') ?? '';
}

export function openSocketBridge(onClose: () => void): Bridge {
  const socket = new WebSocket(`ws://${location.host}/bridge?token=${encodeURIComponent(takeToken())}`);
  const listeners = new Set<(event: StudioEvent) => void>();
  const waiting = new Map<number, (reply: unknown) => void>();
  const settled = Promise.withResolvers<void>();
  let lastId = 0;

  socket.onopen = () => settled.resolve();
  socket.onclose = () => {
    settled.resolve();
    for (const resolve of waiting.values()) resolve({ error: DISCONNECTED });
    onClose();
  };
  socket.onmessage = ({ data }) => {
    const message: Incoming = JSON.parse(data);
    if ('event' in message) {
      for (const listener of listeners) listener(message.event);
    } else {
      waiting.get(message.id)?.(message.reply);
      waiting.delete(message.id);
    }
  };

  return {
    async send<M extends Method>(method: M, params: Params<M>): Promise<Reply<M>> {
      await settled.promise;
      if (socket.readyState !== WebSocket.OPEN) return { error: DISCONNECTED };
      const id = ++lastId;
      socket.send(JSON.stringify({ id, method, params }));
      return new Promise((resolve) => waiting.set(id, (reply) => resolve(reply as Reply<M>)));
    },
    listen(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}
