import type { EngineContext, EngineTable } from '../../engine/engine.ts';
import { mapParts } from '../../model/ch-nesting.ts';
import { bareType, type ChType, isNullable, nullableIf } from '../../model/ch-type.ts';
import { describeTable, type EngineRead } from '../engine/read.ts';
import { unwrapLists } from '../engine/stand-ins.ts';
import type { FileRequest } from '../source.ts';
import type { AvroHeader, AvroSchema } from './header.ts';
import { type AvroNode, meantType, resolveSchema } from './schema.ts';

const WRAPPER = 'sluice_wrapper_';

function isContainer(schema: AvroSchema): boolean {
  return typeof schema === 'object' && 'type' in schema && ['array', 'map'].includes(schema.type);
}

/**
 * A schema that is encoded alike and that the engine reads exactly. A list that may be NULL goes into a record of its
 * own, which takes no bytes and may be NULL to the engine.
 */
function forEngine(root: AvroSchema): AvroSchema {
  let wrappers = 0;
  function rewrite(schema: AvroSchema): AvroSchema {
    if (typeof schema === 'string') return schema;
    if (Array.isArray(schema)) {
      const optional = schema.length === 2 && schema.includes('null');
      return schema.map((branch) => {
        const type = rewrite(branch);
        if (!optional || !isContainer(branch)) return type;
        return { type: 'record', name: WRAPPER + wrappers++, fields: [{ name: 'items', type }] };
      });
    }
    return {
      ...schema,
      type: schema.logicalType === 'time-millis' ? 'long' : schema.type,
      fields: schema.fields?.map((field) => ({ name: field.name, type: rewrite(field.type) })),
      items: schema.items && rewrite(schema.items),
      values: schema.values && rewrite(schema.values),
    };
  }
  return rewrite(root);
}

/** The true type of values that the engine gives as `given`. */
function refine(node: AvroNode, given: ChType): ChType {
  const [type, { parts }] = [bareType(given), node];
  const refined = (): ChType => {
    if (parts.length === 0) return meantType(node, type);
    if (node.name?.startsWith(WRAPPER) && type.kind === 'Tuple') return refine(parts[0]!, type.fields[0]!.type);
    if (type.kind === 'Map') return { ...type, value: refine(parts[1]!, type.value) };
    return mapParts(type, (part, at) => refine(parts[at]!, part));
  };
  return nullableIf(isNullable(given), refined());
}

export async function readByEngine(
  { file, format }: FileRequest,
  header: AvroHeader,
  context: EngineContext,
): Promise<EngineRead> {
  const schema = forEngine(header.schema);
  const rewritten = /"(sluice_wrapper_0|time-millis)"/.test(JSON.stringify(schema));
  const table: EngineTable = { kind: 'file', file: rewritten ? header.withSchema(schema) : file, format };
  const found = await describeTable(table, context);
  const { parts } = resolveSchema(schema);
  return {
    table,
    fields: found.map(({ name, type }, at) => ({ name, type: refine(parts[at]!, type) })),
    restore: unwrapLists,
  };
}
