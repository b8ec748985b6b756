import { readFile } from 'node:fs/promises';
import http, { type ClientRequest, type RequestOptions } from 'node:http';
import https from 'node:https';
import type { Access } from '../model/connection.ts';
import { assertAllowed } from './endpoints.ts';
import { localPathOf, onDisk } from './local-path.ts';

export const DEFAULT_TIMEOUT = 30_000;

export interface Agents {
  httpAgent: http.Agent;
  httpsAgent: https.Agent;
}

/** Node calls this for every request that an agent carries; its types leave it out. */
interface Carrier {
  addRequest(request: ClientRequest, options: RequestOptions): void;
}

function failWhenSilent(request: ClientRequest, timeout: number): void {
  let response: http.IncomingMessage | undefined;
  request.once('response', (received) => (response = received));
  request.setTimeout(timeout, () => {
    const error = Object.assign(new Error(`no answer for ${timeout} ms`), { code: 'ETIMEDOUT' });
    (response ?? request).destroy(error);
  });
}

function guarded<A extends http.Agent>(agent: A, timeout: number, access: Access): A {
  const carrier = agent as A & Carrier;
  const carry = carrier.addRequest.bind(agent);
  carrier.addRequest = (request, options) => {
    assertAllowed(options.host ?? '', Number(options.port), access);
    failWhenSilent(request, timeout);
    carry(request, options);
  };
  return agent;
}

/**
 * Every request to a store goes through these agents, whichever SDK makes it, so that redirects and
 * credential services meet the list of allowed endpoints and the timeout too.
 */
export async function openAgents(caBundle: string | undefined, timeout: number, access: Access): Promise<Agents> {
  const ca = caBundle ? await onDisk(caBundle, () => readFile(localPathOf(caBundle))) : undefined;
  const options = { keepAlive: true, timeout };
  return {
    httpAgent: guarded(new http.Agent(options), timeout, access),
    httpsAgent: guarded(new https.Agent({ ...options, ca, proxyEnv: process.env }), timeout, access),
  };
}
