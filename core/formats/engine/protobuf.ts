import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { EngineContext, EngineSettings } from '../../engine/engine.ts';
import { queryText } from '../../engine/rows.ts';
import type { ChField } from '../../model/ch-type.ts';
import { printStructure } from '../../model/ch-type-printer.ts';

const SINGLE_FIELD = /^( +)(?=\S+ \w+ = \d+;)/gm;

/**
 * The engine's own schema leaves out a zero or an empty string, which then reads as NULL. This one
 * is the same with every single field `optional`. A server could not see its file.
 */
export async function protobufSettings(
  format: string,
  fields: ChField[],
  context: EngineContext,
): Promise<EngineSettings> {
  if (format !== 'Protobuf' || (await context.engine()).kind !== 'native') return {};
  const query = {
    sql: 'SELECT structureToProtobufSchema({structure:String})',
    params: { structure: printStructure(fields) },
  };
  const schema = (await queryText(context, query))[0]![0]!;
  const path = join(await context.scratch(), `${randomUUID()}.proto`);
  await writeFile(path, schema.replace(SINGLE_FIELD, '$1optional '));
  return { format_schema: `${path}:Message` };
}
