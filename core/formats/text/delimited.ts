import type { EngineContext } from '../../engine/engine.ts';
import type { FileReader, FileRequest } from '../source.ts';
import { detectLayout, type Layout } from './delimited/layout.ts';
import { DelimitedTokenizer } from './delimited/tokenizer.ts';
import { type TextBlock, tokenize } from './grid.ts';
import { fromHead, TextInput } from './input.ts';
import { SKIPPED_ROWS } from './table-start.ts';
import { typedSource } from './typed-source.ts';

async function* readRows(request: FileRequest, layout: Layout, context: EngineContext): AsyncGenerator<TextBlock> {
  await using input = new TextInput(request, context);
  const tokenizer = new DelimitedTokenizer(layout);
  yield* tokenize(input, tokenizer);
  if (tokenizer.skipped > 0 && !layout.notes.includes(SKIPPED_ROWS)) layout.notes.push(SKIPPED_ROWS);
}

/** Reads CSV, TSV and their kin. */
export const readDelimited: FileReader = async (request, context) => {
  const layout = await fromHead(request, context, (input, lastTry) => detectLayout(input, request, lastTry));
  const { names, declared, dialect, notes } = layout;
  const read = (): AsyncIterable<TextBlock> => readRows(request, layout, context);
  return typedSource(request, { names, declared, dialect, notes, named: dialect.header === true, read });
};
