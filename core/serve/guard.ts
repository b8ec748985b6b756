import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

export function newToken(): string {
  return randomBytes(24).toString('base64url');
}

export function carriesToken(request: IncomingMessage, path: string, token: string): boolean {
  const [given, query] = (request.url ?? '').split('?');
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return given === path && timingSafeEqual(digest(new URLSearchParams(query).get('token') ?? ''), digest(token));
}

/** A page of another site that has had its own name resolved to this computer still sends that name. */
export function isForThisServer({ headers, socket }: IncomingMessage): boolean {
  return ['127.0.0.1', 'localhost'].some((name) => headers.host === `${name}:${socket.localPort}`);
}

/** Any page may open a socket to any port, but the browser says which page it is. */
export function isFromOwnPage({ headers }: IncomingMessage): boolean {
  return headers.origin === `http://${headers.host}`;
}

/** `host` is where the page's socket leads, if it has one. */
export function securityHeaders(host?: string): Record<string, string> {
  const policy = [
    "default-src 'self'",
    ...(host ? [`connect-src 'self' ws://${host}`] : []),
    "style-src 'self' 'unsafe-inline'",
    "img-src 'self' data:",
    "font-src 'self' data:",
    ...['object-src', 'base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
  ];
  return {
    'Content-Security-Policy': policy.join('; '),
    'Cross-Origin-Opener-Policy': 'same-origin',
    'Cross-Origin-Resource-Policy': 'same-origin',
    'Referrer-Policy': 'no-referrer',
    'X-Content-Type-Options': 'nosniff',
  };
}
