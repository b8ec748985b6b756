import { BACKSLASH } from '../../../codec/parse/ascii.ts';
import { SluiceError } from '../../../model/errors.ts';
import type { TextInput } from '../input.ts';

/**
 * What the backslashes of a tab-separated file show. In the last two cases all could be escapes:
 * `likelyPlain` as in `C:\new` or a file from Windows, and `either` as in `DOMAIN\tom`.
 */
type Backslashes = 'absent' | 'escapes' | 'plain' | 'likelyPlain' | 'either';

const NULL_CELL = /(?<=^|\t)\\N(?=\t|$)/gm;
const DRIVE = /\b[A-Z]:\\(?!\\)/i;
const QUOTED_CELL = /(?:^|\t)"[^\t\n\\]*\\[^\t\n]*"(?:\t|$)/m;
const ESCAPE = /\\[\\bfnrtv0'"]/g;

export function backslashesIn({ bytes, end, done }: TextInput, from: number): Backslashes {
  if (!bytes.includes(BACKSLASH, from)) return 'absent';
  const whole = bytes.toString('latin1', from, end);
  const text = done ? whole : whole.slice(0, whole.lastIndexOf('\n') + 1);
  if (!text.includes('\\')) return 'absent';
  const withoutNulls = text.replace(NULL_CELL, '');
  if (withoutNulls.replace(ESCAPE, '').includes('\\')) return 'plain';
  if (withoutNulls !== text) return 'escapes';
  if (DRIVE.test(text) || QUOTED_CELL.test(text) || text.includes('\r\n')) return 'likelyPlain';
  return text.includes('\\\\') ? 'escapes' : 'either';
}

export function escapesInDoubt(file: string): SluiceError {
  return new SluiceError(
    'ambiguous',
    `${file} has backslashes that may be escapes, such as \\n for a line break and \\N for NULL, or plain text.`,
    'Use --escape backslash if they are escapes, or --escape double if the file comes from a spreadsheet.',
    { file, fixes: [{ kind: 'option', option: 'escape', answers: ['backslash', 'double'] }] },
  );
}

/** Whether a later window shows backslashes to be plain text. Throws if they may be escapes. */
export function confirmPlainBackslashes(input: TextInput, from: number): boolean {
  const backslashes = backslashesIn(input, from);
  if (backslashes === 'escapes' || backslashes === 'either') throw escapesInDoubt(input.url);
  return backslashes !== 'absent';
}
