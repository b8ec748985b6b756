import type { Column } from '../../model/column.ts';
import type { Source } from '../source.ts';
import { type Constant, constantVector } from './path-columns.ts';

/** The source with columns added that have one value throughout a file. A column of the file's own wins. */
export function withConstants(source: Source, constants: Constant[]): Source {
  const absentFrom = (columns: Column[]): Constant[] =>
    constants.filter(({ column }) => !columns.some(({ name }) => name === column.name));
  const joined = (columns: Column[], added: Constant[]): Column[] => [...columns, ...added.map(({ column }) => column)];
  const { description, survey } = source;
  const added = absentFrom(description.columns);
  if (added.length === 0 || description.columns.length === 0) return source;
  return {
    ...source,
    description: { ...description, columns: joined(description.columns, added) },
    views: undefined,
    survey: survey && (async () => withConstants(await survey(), constants)),
    async *blocks(options) {
      let [seen, absent, columns]: [Column[] | undefined, Constant[], Column[]] = [undefined, [], []];
      for await (const block of source.blocks(options)) {
        if (block.columns !== seen) {
          seen = block.columns;
          absent = absentFrom(seen).filter((constant) => added.includes(constant));
          columns = joined(seen, absent);
        }
        yield {
          ...block,
          columns,
          vectors: [...block.vectors, ...absent.map((each) => constantVector(each, block.rows))],
        };
      }
    },
  };
}
