import type { EngineContext } from '../../engine/engine.ts';
import { SluiceError } from '../../model/errors.ts';
import type { FileReader, FileRequest } from '../source.ts';
import { type TextBlock, tokenize } from './grid.ts';
import { fromHead, TextInput } from './input.ts';
import { detectJsonLayout, type JsonLayout } from './json/layout.ts';
import { withPaths } from './json/paths.ts';
import { JsonTokenizer } from './json/tokenizer.ts';
import { typedSource } from './typed-source.ts';

function assertNoKey(paths: string[], { names }: TextBlock, file: string): void {
  const key = paths.find((path) => names.includes(path));
  if (key === undefined) return;
  throw new SluiceError(
    'invalid_option',
    `"${key}" is a key of ${file}, and a column already.`,
    'Leave it out of --paths.',
  );
}

/** `known` has the columns of an earlier pass, among them the paths, whose places the blocks keep. */
async function* readRecords(
  request: FileRequest,
  layout: JsonLayout,
  known: string[],
  context: EngineContext,
): AsyncGenerator<TextBlock> {
  await using input = new TextInput(request, context);
  const paths = [...new Set(request.spec.dialect?.paths)];
  const keys = known.filter((name) => !paths.includes(name));
  let width = known.indexOf(paths[0]!);
  for await (const block of tokenize(input, new JsonTokenizer(layout, keys, input.url))) {
    assertNoKey(paths, block, input.url);
    if (width < 0) width = block.names.length;
    yield paths.length > 0 ? withPaths(block, paths, width) : block;
  }
}

/** Reads JSON lines, an array of records, an array under a key, and ClickHouse's JSON and compact formats. */
export const readJson: FileReader = async (request, context) => {
  const layout = await fromHead(request, context, (input) => detectJsonLayout(input, request));
  const { names, named, declared, notes, recordsKey } = layout;
  return typedSource(request, {
    names,
    named,
    declared,
    notes,
    json: true,
    dialect: { ...request.spec.dialect, ...(recordsKey !== undefined && { recordsKey }) },
    read: (known) => readRecords(request, layout, known, context),
  });
};
