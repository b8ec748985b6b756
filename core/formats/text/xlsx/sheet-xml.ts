import { SluiceError } from '../../../model/errors.ts';

/** Rows times columns. The library gives a place to every cell up to the last, empty or not. */
const MAX_AREA = 50_000_000;
const BUILT_IN_ELAPSED = '46';

/** Stand-ins that no cell holds. */
export const NO_RESULT = crypto.randomUUID();
export const NO_TEXT = crypto.randomUUID();

const ERROR_OR_ISO_DATE = /(<(?:\w+:)?c\s[^<>]*?\bt=["'])[de](?=["'])/g;
const EMPTY_STRING = /<((?:\w+:)?(?:si|is))><((?:\w+:)?t)(?:\s[^<>]*?)?(?:\/>|><\/\2>)<\/\1>/g;
const CELL_STYLE = /(<(?:\w+:)?c\s[^<>]*?\bs=["'])(\d+)/g;
const FORMULA_ALONE =
  /<((?:\w+:)?c)\s([^<>]*)><(?:\w+:)?f\b[^<>]*>(?:[^<]*<\/(?:\w+:)?f>)?(<(?:\w+:)?v ?\/>|<(?:\w+:)?v><\/(?:\w+:)?v>)?<\/\1>/g;
const PLACE = /<(?:\w+:)?(?:c|row)\s(?:[^<>]*?\s)?r=["']([A-Z]*)(\d+)["'][^<>]*?(\/?)>/g;

export function assertArea(file: string, xml: string): void {
  let [rows, columns, lastRow] = [0, 1, 0];
  for (const [, letters = '', digits, empty] of xml.matchAll(PLACE)) {
    lastRow = Math.max(lastRow, Number(digits));
    if (empty || letters === '') continue;
    rows = Math.max(rows, Number(digits));
    columns = Math.max(
      columns,
      [...letters].reduce((number, letter) => number * 26 + letter.charCodeAt(0) - 64, 0),
    );
  }
  if (rows * columns <= MAX_AREA && lastRow <= MAX_AREA / 10) return;
  const message = `A sheet of ${file} spans more than ${MAX_AREA.toLocaleString('en')} cells.`;
  throw new SluiceError('limit_exceeded', message, 'Clear stray cells far from the table, or save it as CSV.', {
    file,
  });
}

/**
 * The library makes NULL of an error such as `#DIV/0!`, of an empty string and of a formula without a
 * result, and it reads an ISO date in the computer's time zone. So they are all passed to it as text.
 */
export function keepingEveryCell(xml: string): string {
  const kept = xml.replace(ERROR_OR_ISO_DATE, '$1str').replace(EMPTY_STRING, `<$1><$2>${NO_TEXT}</$2></$1>`);
  return kept.replace(FORMULA_ALONE, (cell, tag: string, attributes: string, value?: string) => {
    if (value && /\bt=["']str/.test(attributes)) return cell;
    return `<${tag} ${attributes.replace(/\bt=["']\w*["']/, '')} t="str"><v>${NO_RESULT}</v></${tag}>`;
  });
}

/** The indexes of the cell styles with a format such as `[h]:mm`. */
export function elapsedStyles(styles: string): Set<string> {
  const formatOf = (tag: string): string | undefined => /\bnumFmtId="(\d+)"/.exec(tag)?.[1];
  const custom = styles.match(/<(?:\w+:)?numFmt\s[^<]*/g)?.filter((tag) => /\[(?:h+|m+|s+)\]/i.test(tag)) ?? [];
  const formats = new Set([BUILT_IN_ELAPSED, ...custom.map(formatOf)]);
  const cellStyles = styles.split(/<\/?(?:\w+:)?cellXfs\b/)[1]?.match(/<(?:\w+:)?xf\b[^<>]*/g) ?? [];
  return new Set(cellStyles.flatMap((tag, index) => (formats.has(formatOf(tag)) ? [String(index)] : [])));
}

/** Takes the style from the cells that have one of `styles`, or from those that have another. */
export function withoutStyles(xml: string, styles: Set<string>, among: boolean): string {
  if (among && styles.size === 0) return xml;
  return xml.replace(CELL_STYLE, (whole, before: string, style: string) =>
    styles.has(style) === among ? before : whole,
  );
}
