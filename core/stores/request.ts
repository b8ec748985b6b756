import pRetry from 'p-retry';
import { z } from 'zod';
import type { TaskContext } from '../model/context.ts';
import { codeOf, isUntrustedCertificate, messageOf, SluiceError } from '../model/errors.ts';

const BACK_OFF = { retries: 4, minTimeout: 200, factor: 2, randomize: true };
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];
/** Azure's SDK reports a dropped connection as an AbortError. */
const TRANSIENT_CODES =
  /^(ECONN\w+|EPIPE|ETIMEDOUT|EAI_AGAIN|E(NET|HOST)(UNREACH|DOWN)|ERR_STREAM_PREMATURE_CLOSE|RequestTimeout|InternalError|SlowDown|AbortError)$/;

/** Where the SDKs of AWS and Azure, and the HTTP store, keep a failed request's status. */
const failureSchema = z.object({
  statusCode: z.number().optional(),
  $metadata: z.object({ httpStatusCode: z.number().optional(), clockSkewCorrected: z.boolean().optional() }).optional(),
});

export function statusOf(error: unknown): number | undefined {
  const { data } = failureSchema.safeParse(error);
  return data?.statusCode ?? data?.$metadata?.httpStatusCode;
}

function reasonOf(error: unknown): string {
  return codeOf(error) ?? (error instanceof Error ? error.name : '');
}

function isTransient(error: unknown): boolean {
  const clockWasCorrected = failureSchema.safeParse(error).data?.$metadata?.clockSkewCorrected ?? false;
  return (
    TRANSIENT_STATUSES.includes(statusOf(error) ?? 0) || TRANSIENT_CODES.test(reasonOf(error)) || clockWasCorrected
  );
}

/** The failure in a few words. A reply to HEAD has no body, so the SDKs have nothing to say of it. */
function describe(error: unknown): string {
  const status = statusOf(error);
  const said = (messageOf(error).split('\n', 1)[0] ?? '').slice(0, 300).replace(/^Unknown(Error)?$|\.$/, '');
  return [status && `HTTP ${status}`, said || (status ? '' : reasonOf(error))].filter(Boolean).join(', ');
}

/** Gives a failed request its code and hint. */
export function requestError(error: unknown, url: string): unknown {
  if (error instanceof SluiceError || reasonOf(error) === 'ENOSPC') return error;
  const status = statusOf(error);
  const problem = describe(error);
  const details = { file: url, status };
  if (status === 401 || status === 403) {
    const hint =
      'Check the credentials and what they may do. They come from a saved connection (--connection), the options of a statement or, for S3, the AWS_* variables.';
    return new SluiceError('access_denied', `Access to ${url} was refused (${problem}).`, hint, details);
  }
  if (status === 404 || status === 410) {
    return new SluiceError('not_found', `${url} was not found (${problem}).`, 'Check its spelling.', details);
  }
  if (isUntrustedCertificate(reasonOf(error))) {
    const hint = "Give the certificate of the server's authority as the CA bundle of a saved connection.";
    return new SluiceError('host_not_trusted', `The certificate of ${url} is not trusted (${problem}).`, hint, details);
  }
  const hint =
    reasonOf(error) === 'ETIMEDOUT'
      ? 'Check the network, or allow more time with --timeout.'
      : "Check the address, the network and the store's state, then run the job again.";
  return new SluiceError('store_failed', `A request for ${url} failed (${problem}).`, hint, details);
}

export interface RequestScope extends Pick<TaskContext, 'log' | 'signal'> {
  /** What the request is about, without secrets. */
  url: string;
}

/**
 * Runs a request that is safe to repeat, backing off after a passing failure. An attempt that `advanced`
 * is not counted. Silence is waited out twice at most, as each time costs the whole timeout.
 */
export async function withRetries<T>(
  { url, log, signal }: RequestScope,
  attempt: () => Promise<T>,
  advanced: () => boolean = () => false,
): Promise<T> {
  let timeouts = 0;
  try {
    return await pRetry(attempt, {
      ...BACK_OFF,
      signal,
      shouldConsumeRetry({ error }) {
        const stalled = !advanced();
        timeouts = stalled ? timeouts + Number(reasonOf(error) === 'ETIMEDOUT') : 0;
        return stalled;
      },
      shouldRetry({ error }) {
        if (signal.aborted || timeouts > 1 || !isTransient(error)) return false;
        log({ level: 'debug', origin: 'store', message: `Trying ${url} again (${describe(error)}).` });
        return true;
      },
    });
  } catch (error) {
    signal.throwIfAborted();
    throw requestError(error, url);
  }
}

/** For `catch`: a file that is not there gives undefined. */
export function unlessNotFound(error: unknown): undefined {
  if (codeOf(error) !== 'not_found') throw error;
}
