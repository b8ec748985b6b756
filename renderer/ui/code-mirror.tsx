import { PostgreSQL, sql } from '@codemirror/lang-sql';
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { tags } from '@lezer/highlight';
import CodeMirror, { EditorView, keymap, Prec } from '@uiw/react-codemirror';
import { type ReactNode, useMemo, useRef } from 'react';

export interface SqlEditorProps {
  label: string;
  value: string;
  placeholder?: string;
  onChange(text: string): void;
  /** Given the selected text, or all of it. */
  onRun(text: string): void;
}

const SETUP = { foldGutter: false, highlightActiveLine: false, highlightActiveLineGutter: false };

const THEME = [
  EditorView.theme({
    '&': { flex: 1, minHeight: 0, fontSize: '12.5px' },
    '&.cm-focused': { outline: 'none' },
    '.cm-scroller': { fontFamily: 'var(--mono)', fontVariantLigatures: 'none', lineHeight: 1.6 },
    '.cm-content': { padding: '8px 0' },
    '.cm-gutters': { paddingLeft: '8px', border: 'none', background: 'var(--surface)', color: 'var(--muted)' },
    '.cm-cursor': { borderColor: 'var(--text)' },
    '.cm-placeholder': { color: 'var(--muted)', fontStyle: 'italic' },
    '.cm-selectionBackground': { background: 'color-mix(in srgb, var(--accent) 22%, transparent) !important' },
    '.cm-tooltip, .cm-panels': { border: '1px solid var(--line)', background: 'var(--raised)', color: 'var(--text)' },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: [tags.keyword, tags.typeName], color: 'var(--accent)' },
      { tag: tags.string, color: 'var(--good)' },
      { tag: [tags.number, tags.bool, tags.null], color: 'var(--caution)' },
      { tag: tags.comment, color: 'var(--muted)' },
    ]),
  ),
];

function chosenText({ state }: EditorView): string {
  const { from, to, empty } = state.selection.main;
  return empty ? state.doc.toString() : state.sliceDoc(from, to);
}

export default function CodeMirrorEditor({ label, onRun, ...rest }: SqlEditorProps): ReactNode {
  const latestRun = useRef(onRun);
  latestRun.current = onRun;
  const extensions = useMemo(() => {
    function run(view: EditorView): boolean {
      latestRun.current(chosenText(view));
      return true;
    }
    return [
      sql({ dialect: PostgreSQL, upperCaseKeywords: true }),
      Prec.highest(keymap.of([{ key: 'Mod-Enter', run }])),
      EditorView.contentAttributes.of({ 'aria-label': label, tabindex: '0' }),
      EditorView.lineWrapping,
    ];
  }, [label]);
  return (
    <CodeMirror
      className="pane"
      theme={THEME}
      basicSetup={SETUP}
      indentWithTab={false}
      extensions={extensions}
      {...rest}
    />
  );
}
