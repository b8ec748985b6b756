import { COMPRESSIONS, FORMATS } from '../../core/model/formats.ts';
import { asOptions, type Option } from '../ui/inputs.tsx';

export const READ_FORMATS = asOptions(FORMATS.filter(({ reader }) => reader).map(({ name }) => name));
export const WRITE_FORMATS = asOptions(FORMATS.filter(({ writer }) => writer).map(({ name }) => name));
export const ALL_COMPRESSIONS = asOptions(Object.keys(COMPRESSIONS));

export const ENCODINGS = asOptions([
  'utf-8',
  'utf-16le',
  'utf-16be',
  'windows-1250',
  'windows-1251',
  'windows-1252',
  'iso-8859-2',
  'iso-8859-15',
  'shift_jis',
  'euc-jp',
  'euc-kr',
  'gb18030',
  'big5',
]);

export const DELIMITERS: Option<string>[] = [
  [',', 'Comma'],
  [';', 'Semicolon'],
  ['tab', 'Tab'],
  ['|', 'Pipe'],
  [' ', 'Space'],
];

export const QUOTES: Option<string>[] = [
  ['"', 'Double'],
  ["'", 'Single'],
  ['', 'None'],
];

export const ESCAPES: Option<string>[] = [
  ['double', 'Doubled quote'],
  ['backslash', 'Backslash'],
  ['none', 'None'],
];

export const YES_NO: Option<string>[] = [
  ['true', 'Yes'],
  ['false', 'No'],
];

export const DATE_ORDERS: Option<string>[] = [
  ['dmy', 'Day first'],
  ['mdy', 'Month first'],
  ['ymd', 'Year first'],
];

export const DECIMAL_MARKS: Option<string>[] = [
  ['.', 'Point'],
  [',', 'Comma'],
];
