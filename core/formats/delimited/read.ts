import type { EngineContext } from '../../engine/engine.ts';
import { type Advice, advice, option } from '../../model/advice.ts';
import type { ErrorDetails, SluiceError } from '../../model/errors.ts';
import type { FileRequest, Source } from '../source.ts';
import { ambiguous } from '../text/errors.ts';
import { describeFooter, FooterGuard } from '../text/footer.ts';
import { type TextBlock, tokenize } from '../text/grid.ts';
import { fromHead, textChunks, textRanges } from '../text/input.ts';
import { lastLineOf } from '../text/last-lines.ts';
import { type DecisionContext, type SourceDecision, type TextTable, typedSource } from '../text/source.ts';
import { TextWindow } from '../text/window.ts';
import { NULL_WORDS } from './dialect.ts';
import { areEscapes, areQuotesText, decideBackslashes } from './escapes.ts';
import { removeGuards, withoutGuard } from './formulas.ts';
import { type DelimitedLayout, detectLayout, type EscapeDecision } from './layout.ts';
import { clearNullWords, decideNulls, withSpellings, withValues } from './nulls.ts';
import { checkRowCount } from './printout.ts';
import { splitOnThreads, takeSplitRanges } from './threads.ts';
import { DelimitedTokenizer, type Sightings } from './tokenizer.ts';

type DelimitedBlock = TextBlock & Sightings & { unguarded?: number[] };

interface DelimitedTable extends TextTable {
  url: string;
  layout: DelimitedLayout;
  /** From the surveyed rows: the signs of backslashes and quotes, and each column's evidence of NULL. */
  evidence: { signs: number; nulls: number[] };
  withEscapes(decided: EscapeDecision): Promise<DelimitedTable>;
  withNulls(spellings: string[]): DelimitedTable;
}

/** Reads CSV, TSV and their kin. */
export default async function readDelimited(request: FileRequest, context: EngineContext): Promise<Source> {
  return typedSource(request, await openTable(request, context));
}

async function openTable(
  request: FileRequest,
  context: EngineContext,
  decided?: EscapeDecision,
  signs = 0,
): Promise<DelimitedTable> {
  const detect = (input: TextWindow, lastTry: boolean): DelimitedLayout | undefined =>
    detectLayout(input, request, lastTry, decided);
  const layout = await fromHead(request, context, detect, request.spec.dialect?.skipFooter);
  const names = request.spec.dialect?.spreadsheet ? layout.names.map(withoutGuard) : layout.names;
  return tableOf(request, context, { ...layout, names }, { signs: signs | layout.signs, nulls: [] });
}

function tableOf(
  request: FileRequest,
  context: EngineContext,
  layout: DelimitedLayout,
  evidence: DelimitedTable['evidence'],
): DelimitedTable {
  const { names, declared, dialect, notes, offers, lines } = layout;
  const { url } = request.file;
  const { delimiter: _delimiter, quote: _quote, escape: _escape, ...unpunctuated } = dialect;
  let ending: { skipped: number; notes: Advice[] } | undefined;

  async function* blocks(): AsyncGenerator<DelimitedBlock> {
    let dropped = '';
    const ofMark: Advice[] = [];
    const onEndMark = (): void => void ofMark.push('Passed over the Ctrl-Z that marks the end of the file.');
    const ranges = textRanges(request, context, dialect.skipFooter, (footer) => (dropped = footer), onEndMark);
    await using input = new TextWindow(url, splitOnThreads(ranges, layout, context), context.signal);
    const tokenizer = new DelimitedTokenizer(layout);
    let records = 0;
    for await (const block of tokenize(input, tokenizer, (cursor) => takeSplitRanges(input, tokenizer, cursor))) {
      records += block.rows + (block.malformed?.length ?? 0);
      const unguarded = request.spec.dialect?.spreadsheet ? block.vectors.map(removeGuards) : undefined;
      yield { ...block, ...tokenizer.takeSightings(), unguarded };
    }
    const { skipped, rowCount } = tokenizer;
    const counted = rowCount ? [checkRowCount(rowCount, records + skipped, names.length, url, dialect.skipFooter)] : [];
    ending = { skipped, notes: [...counted, ...describeFooter(dropped.split(/[\r\n]/)), ...ofMark] };
  }
  const lastLine = (): Promise<number> => lastLineOf(textChunks(request, context));
  const footer = new FooterGuard({ file: url, dialect, several: request.several, read: blocks, lastLine });

  return {
    names,
    declared,
    dialect: dialect.widths ? unpunctuated : dialect,
    notes,
    offers,
    lines,
    named: dialect.header === true,
    url,
    layout,
    evidence,
    async *read(): AsyncGenerator<DelimitedBlock> {
      yield* footer.watch(blocks());
      this.skipped = ending!.skipped;
      this.endNotes = [...ending!.notes, ...(footer.notes ?? [])];
    },
    observe({ signs, vectors, met }: DelimitedBlock, survey) {
      evidence.signs |= signs;
      for (const [at, vector] of layout.detectsNulls ? vectors.entries() : []) {
        const spelled = withSpellings(vector, evidence.nulls[at] ?? 0, met[at] ?? 0, dialect);
        evidence.nulls[at] = withValues(vector, spelled, dialect, survey.isTypedBesides(at, NULL_WORDS));
      }
    },
    decide,
    finish({ vectors, met, unescaped, unguarded }: DelimitedBlock, readings) {
      const hasWords = dialect.null.length !== 1 || dialect.null[0] !== '';
      for (const [at, name] of names.entries()) {
        const counter = layout.asFormatSays ? undefined : readings.of(name);
        if (hasWords) clearNullWords(vectors[at]!, dialect, met[at] ?? 0, counter);
        if (unguarded?.[at])
          readings.of(name).add('read without the apostrophe that kept a formula as text', unguarded[at]);
        if (unescaped[at]) counter?.add('read with backslashes as escapes', unescaped[at]);
      }
    },
    withEscapes: (decided) => openTable(request, context, decided, evidence.signs),
    withNulls: (spellings) =>
      tableOf(request, context, { ...layout, dialect: { ...dialect, null: spellings } }, structuredClone(evidence)),
  };
}

/** Backslashes and quotes come first, since they say where the cells end. */
async function decide(tables: DelimitedTable[], context: DecisionContext): Promise<SourceDecision> {
  const escapes = await decideOnEscapes(tables);
  if (escapes.tables.some((table, at) => table !== tables[at])) return escapes;
  const nulls = decideOnNulls(tables, context);
  return {
    tables: nulls.tables,
    confirm(block, file) {
      escapes.confirm!(block, file);
      nulls.confirm!(block, file);
    },
  };
}

/** Files with other delimiters come from other writers, so they are no evidence for each other. */
async function decideOnEscapes(given: DelimitedTable[]): Promise<SourceDecision> {
  const signs = new Map<string, number>();
  function signsWith({ question, dialect }: DelimitedLayout, more = 0): number {
    const group = `${question} ${dialect.delimiter}`;
    return signs.set(group, (signs.get(group) ?? 0) | more).get(group)!;
  }
  for (const { layout, evidence } of given) signsWith(layout, evidence.signs);
  // An error should name a file that has some of the conflicting signs, so those go first.
  for (const { layout, evidence, url } of given)
    if (evidence.signs) escapesFor(layout, signsWith(layout), { file: url });
  const tables: DelimitedTable[] = [];
  for (const table of given) {
    const decided = escapesFor(table.layout, signsWith(table.layout), { file: table.url });
    tables.push(follows(table.layout, decided) ? table : await table.withEscapes(decided));
  }
  function confirm(block: DelimitedBlock, file: number): void {
    const [{ layout }, place] = [tables[file]!, placeOf(block)];
    const decided = escapesFor(layout, signsWith(layout, block.signs), place);
    if (!follows(layout, decided)) throw decided.quoteless ? ambiguousQuotes(place) : ambiguousEscapes(place);
  }
  return { tables, confirm };
}

/** How the signs of a whole source have one of its files read. */
function escapesFor(layout: DelimitedLayout, signs: number, place: ErrorDetails): EscapeDecision {
  const backslashes = layout.question ? decideBackslashes(signs, layout.question) : layout.backslashes;
  if (!backslashes) throw ambiguousEscapes(place);
  const quoteless = !areEscapes(backslashes) && areQuotesText(signs);
  if (quoteless === undefined) throw ambiguousQuotes(place);
  return { backslashes, quoteless };
}

function follows(layout: DelimitedLayout, { backslashes, quoteless }: EscapeDecision): boolean {
  return backslashes === layout.backslashes && !(quoteless && layout.mayBeQuoteless);
}

function decideOnNulls(given: DelimitedTable[], { nameOf, kinds }: DecisionContext): SourceDecision {
  const columns = new Map<string, number>();
  for (const { layout, evidence } of given.filter((table) => table.layout.detectsNulls)) {
    for (const [at, name] of layout.names.map(nameOf).entries())
      columns.set(name, (columns.get(name) ?? 0) | (evidence.nulls[at] ?? 0));
  }
  const { spellings, contradicted } = decideNulls(columns, kinds);
  const isSettled = ({ layout }: DelimitedTable): boolean =>
    !layout.detectsNulls || layout.dialect.null.join() === spellings.join();
  function confirm(block: DelimitedBlock, file: number): void {
    const { dialect, detectsNulls } = given[file]!.layout;
    for (const [at, name] of detectsNulls ? block.names.map(nameOf).entries() : []) {
      const word = contradicted(name, block.vectors[at]!, block.met[at] ?? 0, dialect);
      if (word !== undefined) throw ambiguousNull(placeOf(block), word);
    }
  }
  return { tables: given.map((table) => (isSettled(table) ? table : table.withNulls(spellings))), confirm };
}

function placeOf({ origin }: TextBlock): ErrorDetails {
  return { file: origin!.file, row: origin!.firstRow };
}

function ambiguousEscapes(place: ErrorDetails): SluiceError {
  const message = `${place.file} has backslashes that may be escapes, such as \\n for a line break and \\N for NULL, or plain text.`;
  const hint = advice`Use ${option('escape', 'backslash')} if they are escapes, or ${option('escape', 'double')} if they are text, as in a file from a spreadsheet.`;
  return ambiguous(message, hint, 'escape', ['backslash', 'double'], place);
}

function ambiguousQuotes(place: ErrorDetails): SluiceError {
  const message = `${place.file} has quotes that may enclose cells, or be plain text: the source has rows of both kinds.`;
  const hint = advice`Use ${option('quote', '"')} if they enclose cells, or ${option('quote', '')} if they are text.`;
  return ambiguous(message, hint, 'quote', ['"', ''], place);
}

function ambiguousNull(place: ErrorDetails, word: string): SluiceError {
  const message = `${place.file}: the rows from ${place.row} on leave it open whether ${word ? `"${word}"` : 'an empty cell'} stands for NULL.`;
  const hint = advice`Give each spelling of NULL with ${option('null')}, and ${option('null', '')} for an empty cell.`;
  return ambiguous(message, hint, 'null', [...new Set([word, ''])], place);
}
