import { jsonPrinter } from '../../codec/print/json.ts';
import type { Printer } from '../../codec/print/printer.ts';
import { printChType } from '../../model/ch-type-printer.ts';
import type { Column } from '../../model/column.ts';
import { writeCompressed } from '../compression.ts';
import type { FileWriter, WriteRequest } from '../writer.ts';
import { printRows } from './lines.ts';

function viewOf(text: string): DataView {
  return new DataView(new TextEncoder().encode(text).buffer);
}

/** Each record is an object, between `before` and `after`. */
function recordPrinters(columns: Column[], before: string, after: string): Printer[] {
  return columns.map(({ name, type }, index): Printer => {
    const print = jsonPrinter(type);
    const key = viewOf(`${index === 0 ? `${before}{` : ','}${JSON.stringify(name)}:`);
    const end = index === columns.length - 1 ? viewOf(`}${after}`) : undefined;
    const [keyBytes, endBytes] = [key.byteLength, end?.byteLength ?? 0];
    return (vector, row, out) => {
      out.copy(key, 0, keyBytes);
      print(vector, row, out);
      if (end) out.copy(end, 0, endBytes);
    };
  });
}

async function* arrayBytes({ columns, blocks }: Omit<WriteRequest, 'path'>): AsyncGenerator<Buffer> {
  let first = true;
  yield Buffer.from('[');
  for await (const chunk of printRows(blocks, recordPrinters(columns, ',\n', ''))) {
    yield first ? chunk.subarray(1) : chunk;
    first = false;
  }
  yield Buffer.from('\n]');
}

/** A `.json` file is an array of records. The format `JSON`, when named, is ClickHouse's, with the records under `data`. */
export async function* jsonBytes(request: Omit<WriteRequest, 'path'>): AsyncGenerator<Buffer> {
  const { format, columns, blocks, target } = request;
  if (format === 'JSONEachRow') return yield* printRows(blocks, recordPrinters(columns, '', '\n'));
  const wrapped = target.format?.toLowerCase() === 'json';
  const meta = columns.map(({ name, type }) => ({ name, type: printChType(type) }));
  let rows = 0;
  async function* counted(): WriteRequest['blocks'] {
    for await (const block of blocks) {
      rows += block.rows;
      yield block;
    }
  }
  if (wrapped) yield Buffer.from(`{"meta":${JSON.stringify(meta)},\n"data":`);
  yield* arrayBytes({ ...request, blocks: counted() });
  yield Buffer.from(wrapped ? `,\n"rows":${rows}}\n` : '\n');
}

export const writeJson: FileWriter = (request, context) => writeCompressed(jsonBytes(request), request, context);
