import { CircleCheck, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { createPortal } from 'react-dom';
import { create } from 'zustand';
import { type ErrorReport, reportOf } from '../../core/model/errors.ts';
import { IconButton } from './button.tsx';
import styles from './overlays.module.css';
import { ErrorNote } from './states.tsx';

const VISIBLE_MS = 2500;

const useToast = create<{ message?: string; error?: ErrorReport }>(() => ({}));

export function toast(message: string): void {
  const shown = { message };
  useToast.setState(shown, true);
  setTimeout(() => useToast.getState() === shown && useToast.setState({}, true), VISIBLE_MS);
}

/** For work that has no place of its own in which to fail. The error stays until it is dismissed. */
export function attempt(work: Promise<unknown>): void {
  work.catch((error: unknown) => useToast.setState({ error: reportOf(error) }, true));
}

export function copyText(text: string, what: string): void {
  attempt(navigator.clipboard.writeText(text).then(() => toast(`Copied ${what}`)));
}

export function Toast(): ReactNode {
  const { message, error } = useToast();
  const dismiss = <IconButton label="Dismiss" icon={X} onClick={() => useToast.setState({}, true)} />;
  return createPortal(
    <div className={styles.toast} role="status" aria-live="polite">
      {message && (
        <p className="row">
          <CircleCheck className="good" /> {message}
        </p>
      )}
      {error && <ErrorNote error={error} aside={dismiss} />}
    </div>,
    document.body,
  );
}
