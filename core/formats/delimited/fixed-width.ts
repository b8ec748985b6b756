/** Cells that are known by their place in the line, and filled up with spaces. */

import { CR, LF, SPACE } from '../../codec/ascii.ts';
import type { TextWindow } from '../text/window.ts';
import type { Punctuation } from './dialect.ts';
import { Splitter } from './splitter.ts';

export const NO_PUNCTUATION: Punctuation = { delimiter: '', quote: '', escape: 'none' };

export const BEYOND_WIDTHS = 'the line has text beyond the last of the widths';

const SAMPLE_LINES = 200;
const SAMPLE_BYTES = 1 << 16;
const LONGEST_PROPOSED = 4096;

/** Splits at a delimiter, and takes the spaces off each cell. */
class PaddedSplitter extends Splitter {
  override split(input: TextWindow, start: number): number {
    const next = this.splitPadded(input, start);
    const { bytes } = input;
    const { starts, ends } = this;
    for (let cell = 0; cell < Math.min(this.count, starts.length); cell++) {
      while (starts[cell]! < ends[cell]! && bytes[starts[cell]!] === SPACE) starts[cell]!++;
      while (starts[cell]! < ends[cell]! && bytes[ends[cell]! - 1] === SPACE) ends[cell]!--;
    }
    return next;
  }

  protected splitPadded(input: TextWindow, start: number): number {
    return super.split(input, start);
  }
}

/** A line that ends early has empty cells, as editors drop trailing spaces. Text beyond the widths is one cell more. */
class FixedWidthSplitter extends PaddedSplitter {
  private readonly widths: number[];

  constructor(widths: number[]) {
    super(NO_PUNCTUATION);
    this.widths = widths;
  }

  protected override splitPadded(input: TextWindow, start: number): number {
    const { bytes } = input;
    const { starts, ends, widths } = this;
    let at = start;
    for (let cell = 0; cell < widths.length; cell++) {
      starts[cell] = at;
      for (let left = widths[cell]!; left > 0 && bytes[at] !== LF && bytes[at] !== CR; left--) {
        // The later bytes of a character in UTF-8 are 10xxxxxx.
        do at++;
        while ((bytes[at]! & 0xc0) === 0x80);
      }
      ends[cell] = at;
    }
    while (bytes[at] === SPACE) at++;
    const rest = at;
    while (bytes[at] !== LF && bytes[at] !== CR) at++;
    starts[widths.length] = rest;
    ends[widths.length] = at;
    const isEmpty = at === start;
    return this.endRecord(input, at, isEmpty ? 1 : widths.length + (at > rest ? 1 : 0));
  }
}

export function splitterFor(punctuation: Punctuation, widths: number[] | undefined, padded = false): Splitter {
  if (widths) return new FixedWidthSplitter(widths);
  return padded ? new PaddedSplitter(punctuation) : new Splitter(punctuation);
}

/** The first whole lines that are not blank. */
export function linesAt({ bytes, end, done }: TextWindow, start: number): string[] {
  const lines = bytes
    .toString('utf8', start, Math.min(end, start + SAMPLE_BYTES))
    .split(/\r\n|[\r\n]/, SAMPLE_LINES + 1);
  const isWhole = done && end <= start + SAMPLE_BYTES;
  return (isWhole ? lines : lines.slice(0, -1)).filter((line) => line.trim() !== '');
}

type Place = 'space' | 'digit' | 'letter' | 'mixed';

/** What all the lines have at one place, besides spaces. */
function placeOf(characters: string[]): Place {
  const filled = characters.filter((character) => character !== ' ');
  if (filled.length === 0) return 'space';
  if (filled.every((character) => /[-+\d.,:/]/.test(character))) return 'digit';
  return filled.some((character) => /\d/.test(character)) ? 'mixed' : 'letter';
}

/**
 * Widths that cut the lines after each run of spaces that they share and, if they are all of one length, wherever
 * digits and letters meet in all of them. Undefined if there is no such place.
 */
export function proposeWidths(lines: string[]): number[] | undefined {
  const rows = lines.map((line) => [...line]);
  if (rows.length < 2) return undefined;
  const length = Math.max(...rows.map((row) => row.length));
  if (length > LONGEST_PROPOSED) return undefined;
  const isEven = rows.every((row) => row.length === length);
  const places = Array.from({ length }, (_, at) => placeOf(rows.map((row) => row[at] ?? ' ')));
  const first = places.findIndex((place) => place !== 'space');
  const starts = [...places.keys()].filter((at) => {
    const [before, here] = [places[at - 1], places[at]];
    if (at <= first || here === 'space') return false;
    return before === 'space' || (isEven && before !== here && before !== 'mixed' && here !== 'mixed');
  });
  // A column that is set to the right may have longer values further down, so it gets half of the gap before it.
  const cuts = starts.map((at) => {
    const gap = at - 1 - places.findLastIndex((place, before) => before < at && place !== 'space');
    return rows.some((row) => row[at] === ' ') ? at - Math.floor(gap / 2) : at;
  });
  return cuts.length > 0 ? [...cuts, length].map((cut, at) => cut - (cuts[at - 1] ?? 0)) : undefined;
}
