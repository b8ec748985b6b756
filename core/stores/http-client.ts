import http, { type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { unescape as percentDecode } from 'node:querystring';
import { pipeline, type Readable } from 'node:stream';
import { cached } from '../model/cached.ts';
import type { Secrets, StoreConnection } from '../model/connection.ts';
import type { TaskContext } from '../model/context.ts';
import { SluiceError } from '../model/errors.ts';
import { type Agents, DEFAULT_TIMEOUT, openAgents } from './agents.ts';
import { credentialsFor, prefixFit } from './credentials.ts';
import type { StoreOptions } from './store.ts';

const MAX_REDIRECTS = 10;

export interface HttpRequest {
  headers: OutgoingHttpHeaders;
  /** Makes it a POST. Called again after a redirect. */
  body?: () => Readable;
  signal: AbortSignal;
}

/** A URL with what it takes to reach it. */
export interface HttpResource {
  /** Whether any client could fetch it as it is written: no credentials, query or private authority. */
  isPlain: boolean;
  /** Follows redirects. Throws, with a `statusCode`, unless the answer is a success. */
  send(request: HttpRequest): Promise<{ response: IncomingMessage; redirected: boolean }>;
}

function parseUrl(location: string): URL {
  const url = URL.parse(location);
  if (url && /^https?:$/.test(url.protocol)) return url;
  const hint = 'Write https://host/path. In a password, write / as %2F, ? as %3F and # as %23.';
  throw new SluiceError('invalid_location', 'The URL is malformed.', hint);
}

function fitOf(connection: StoreConnection, url: URL): number {
  const own = URL.parse(connection.url || connection.endpoint || '');
  return own?.origin === url.origin ? prefixFit(own.pathname, url.pathname) : -1;
}

/** `login` is a user and a password for basic authentication. */
function authorizationOf(
  url: URL,
  bearerToken: string | undefined,
  login: Secrets,
  context: TaskContext,
): string | undefined {
  const inUrl = url.username !== '' || url.password !== '';
  const [user, password] = inUrl
    ? [url.username, url.password].map((part) => percentDecode(part))
    : [login.accessKey, login.accessSecret ?? login.password];
  const basic = user || password ? Buffer.from(`${user ?? ''}:${password ?? ''}`).toString('base64') : undefined;
  const token = inUrl ? undefined : bearerToken?.trim();
  for (const secret of [password, basic, token]) if (secret) context.conceal(secret);
  return token ? `Bearer ${token}` : basic && `Basic ${basic}`;
}

function exchange(url: URL, { headers, body, signal }: HttpRequest, agents: Agents): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const [client, agent] = url.protocol === 'https:' ? [https, agents.httpsAgent] : [http, agents.httpAgent];
    const request = client.request(url, { method: body ? 'POST' : 'GET', headers, agent, signal }, resolve);
    request.on('error', reject);
    if (body) pipeline(body(), request, (error) => error && reject(error));
    else request.end();
  });
}

function failed(statusCode: number, message = http.STATUS_CODES[statusCode]): Error {
  return Object.assign(new Error(message), { statusCode });
}

/** Where a redirect leads. Rows are posted again only when the server asks for that, and only to itself. */
function redirectOf(response: IncomingMessage, from: URL, isPost: boolean): URL {
  const { statusCode = 0, headers } = response;
  const isRedirect = (isPost ? [307, 308] : [301, 302, 303, 307, 308]).includes(statusCode);
  const to = isRedirect && headers.location ? URL.parse(headers.location, from.href) : null;
  if (!to) throw failed(statusCode);
  if (to.protocol !== 'https:' && to.protocol !== from.protocol)
    throw failed(statusCode, 'a redirect away from HTTPS or HTTP');
  if (isPost && to.origin !== from.origin) throw failed(statusCode, `a redirect of the rows to ${to.host}`);
  return to;
}

/** Opens URLs, each with the credentials that are meant for it. These never follow a redirect to another origin. */
export function httpClient(options: StoreOptions, context: TaskContext): (location: string) => Promise<HttpResource> {
  const agentsByBundle = new Map<string | undefined, Promise<Agents>>();
  return async (location) => {
    const written = parseUrl(location);
    // The access key of a statement is a bucket's, so only a saved connection gives a user and a password.
    const saved = { ...context, access: { ...context.access, storeSecrets: undefined } };
    const { connection, secrets } = credentialsFor(location, options.connection, (own) => fitOf(own, written), saved);
    const authorization = authorizationOf(
      written,
      context.access.storeSecrets?.bearerToken ?? secrets.bearerToken,
      secrets,
      context,
    );
    const start = new URL(written.origin + written.pathname + written.search);
    const { caBundle } = connection ?? {};
    const { timeout = DEFAULT_TIMEOUT } = options;
    const agents = cached(agentsByBundle, caBundle, () => openAgents(caBundle, timeout, context.access));

    const send: HttpResource['send'] = async (request) => {
      for (let url = start, hops = 0; hops <= MAX_REDIRECTS; hops++) {
        const credentials = authorization && url.origin === start.origin ? { authorization } : {};
        const headers = { 'user-agent': 'Sluice', 'accept-encoding': 'identity', ...credentials, ...request.headers };
        const response = await exchange(url, { ...request, headers }, await agents);
        const { statusCode = 0 } = response;
        if (statusCode < 300 || (statusCode === 303 && request.body)) return { response, redirected: hops > 0 };
        response.destroy();
        url = redirectOf(response, url, request.body !== undefined);
      }
      throw new Error(`more than ${MAX_REDIRECTS} redirects`);
    };
    return { send, isPlain: !authorization && !caBundle && !written.search };
  };
}
