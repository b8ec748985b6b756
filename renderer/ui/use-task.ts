import { useState } from 'react';
import { reportOf } from '../../core/model/errors.ts';
import type { Answer } from '../bridge/use-request.ts';

/** The state of work that a button starts, and the function that starts it. */
export function useTask<T>(): [Answer<T>, (work: Promise<T>) => void] {
  const [answer, setAnswer] = useState<Answer<T>>({ loading: false });
  function start(work: Promise<T>): void {
    setAnswer({ loading: true });
    work.then(
      (value) => setAnswer({ value, loading: false }),
      (error: unknown) => setAnswer({ error: reportOf(error), loading: false }),
    );
  }
  return [answer, start];
}
