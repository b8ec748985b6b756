import { CLOSE_BRACKET, COMMA, LF } from '../../codec/ascii.ts';
import { JsonScanner, MAX_JSON_DEPTH } from '../../codec/json/scanner.ts';
import { advice, option } from '../../model/advice.ts';
import { SluiceError } from '../../model/errors.ts';
import { assertColumnCount } from '../text/errors.ts';
import type { Grid, Tokenizer } from '../text/grid.ts';
import type { TextWindow } from '../text/window.ts';
import { ambiguousRecordsKey, brokenJson, describeFault, type JsonLayout } from './layout.ts';
import { KeyColumns, RecordReader } from './record.ts';
import { holdsRecords, listMembers } from './values.ts';

/** A record that ends or fails this near the end of the window may only be cut short. */
const LONGEST_WORD = '-Infinity'.length;
const HINT = advice`Mend the record. An import can set such records aside with ${option('rejects')}.`;

/** What one step came to: go on, read more input, or start a block with more columns. */
type Step = 'taken' | 'needsInput' | 'newColumns';

export class JsonTokenizer implements Tokenizer {
  position: number;
  line: number;
  private state: 'first' | 'between' | 'tail' | 'ended' = 'first';
  private readonly layout: JsonLayout;
  private readonly scanner = new JsonScanner();
  private readonly keys: KeyColumns;
  private readonly record: RecordReader;

  constructor(layout: JsonLayout, names: string[], file: string) {
    this.layout = layout;
    this.position = layout.start;
    this.line = layout.line;
    this.keys = new KeyColumns(names, file);
    this.record = new RecordReader(this.scanner, layout.shape, this.keys);
  }

  get names(): string[] {
    return this.keys.names;
  }

  fill(input: TextWindow, grid: Grid): boolean {
    this.scanner.over(input.bytes, input.end);
    this.keys.over(input.bytes);
    while (grid.records < grid.capacity) {
      if (this.state === 'ended') return true;
      this.scanner.lines = 0;
      const step = this.state === 'tail' ? this.checkTail(input) : this.next(input, grid);
      if (step !== 'taken') return step === 'needsInput';
    }
    return false;
  }

  private moveTo(position: number): Step {
    this.position = position;
    this.line += this.scanner.lines;
    this.scanner.lines = 0;
    return 'taken';
  }

  /** Passes what is between records. A comma is needed in an array, and harmless outside one. */
  private next(input: TextWindow, grid: Grid): Step {
    const { scanner } = this;
    const { inArray } = this.layout;
    let at = scanner.space(this.position);
    this.moveTo(at);
    if (inArray && scanner.peek(at) === CLOSE_BRACKET) {
      this.state = 'tail';
      return this.moveTo(at + 1);
    }
    if (this.state === 'between' && scanner.peek(at) === COMMA) at = scanner.space(at + 1);
    else if (this.state === 'between' && inArray && at < input.end) throw this.broken(input, at);
    if (at < input.end) return this.take(input, grid, at);
    if (input.done && inArray) throw this.broken(input, at);
    return 'needsInput';
  }

  private take(input: TextWindow, grid: Grid, start: number): Step {
    const { scanner, record } = this;
    const line = this.line + scanner.lines;
    const end = record.read(input.view, start);
    if (!input.done && input.end - (end < 0 ? ~end : end) < LONGEST_WORD) return 'needsInput';
    if (end < 0) return this.passBroken(input, grid, start, line, ~end);
    assertColumnCount(this.names.length + this.keys.added.size, input.url, line);
    if (record.problem) {
      grid.addMalformed(line, input.bytes.toString('utf8', start, end), record.problem, HINT);
    } else if (this.keys.added.size > 0) {
      this.keys.adoptAdded();
      return 'newColumns';
    } else {
      record.store(grid);
      grid.addRow(line);
    }
    this.state = 'between';
    return this.moveTo(end);
  }

  /** Reading goes on at the next line if each record has its own. Otherwise the next one's start is unknown. */
  private passBroken(input: TextWindow, grid: Grid, start: number, line: number, fault: number): Step {
    if (!this.layout.byLine || this.scanner.tooDeep) throw this.broken(input, fault);
    const end = input.bytes.indexOf(LF, start);
    if (end === input.end && !input.done) return 'needsInput';
    const text = input.bytes.toString('utf8', start, end).trimEnd();
    const problem = fault >= end ? 'the JSON record is cut short' : describeFault(input, fault);
    grid.addMalformed(line, text, problem, HINT);
    this.position = end;
    this.line = line;
    return 'taken';
  }

  /** Checks what follows the records, which must close the document and hold no others. */
  private checkTail(input: TextWindow): Step {
    if (!input.done) return 'needsInput';
    const { scanner, layout } = this;
    let at = this.position;
    for (let level = 0; level < layout.depth; level++) {
      const { members, end } = listMembers(scanner, at, true);
      if (end < 0) throw this.broken(input, ~end);
      const others = layout.guessed ? members.filter((member) => holdsRecords(scanner, member.start)) : [];
      if (others.length > 0)
        throw ambiguousRecordsKey(input.url, [layout.recordsKey!, ...others.map(({ key }) => key)]);
      at = end;
    }
    at = scanner.space(at);
    if (at < input.end) throw this.broken(input, at);
    this.state = 'ended';
    return 'taken';
  }

  private broken(input: TextWindow, fault: number): SluiceError {
    if (!this.scanner.tooDeep) return brokenJson(input, fault, this);
    const { url: file } = input;
    const line = this.line + this.scanner.lines;
    const message = `${file}, line ${line}: values nest more than ${MAX_JSON_DEPTH.toLocaleString('en')} deep.`;
    const hint = advice`Flatten the value, or read the lines as text with ${option('format', 'LineAsString')}.`;
    return new SluiceError('limit_exceeded', message, hint, { file, line });
  }
}
