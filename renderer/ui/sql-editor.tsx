import { lazy, type ReactNode, Suspense } from 'react';
import type { SqlEditorProps } from './code-mirror.tsx';

const CodeMirrorEditor = lazy(() => import('./code-mirror.tsx'));

/** CodeMirror is a third of the window's code, so it loads on first use. */
export function SqlEditor(props: SqlEditorProps): ReactNode {
  return (
    <Suspense fallback={<div className="pane" />}>
      <CodeMirrorEditor {...props} />
    </Suspense>
  );
}
