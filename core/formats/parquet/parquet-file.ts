import type { RowGroup } from 'hyparquet';
import { distinctNames } from '../../mapping/sql-names.ts';
import { bareType, type ChField, isNullable, nullable } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import type { StoredFile } from '../../stores/store.ts';
import { damaged } from '../damage.ts';
import { reasonFor } from '../reasons.ts';
import { type Footer, readFooter } from './footer.ts';
import { markGeometry } from './geo.ts';
import { leavesOf, type Node, nodesOf } from './schema.ts';

export interface Field {
  column: Column;
  node: Node;
}

/** What a Parquet file's footer says. */
export interface ParquetFile {
  file: StoredFile;
  footer: Footer;
  fields: Field[];
  groups: RowGroup[];
  rows: number;
}

/** INT96 is read in microseconds, unless the user's structure asks for more. */
function withDeclaredPrecision(node: Node, declared: ChField | undefined): Node {
  const wanted = declared && bareType(declared.type);
  if (node.kind !== 'leaf' || node.path.at(-1)!.element.type !== 'INT96') return node;
  if (wanted?.kind !== 'DateTime64' || wanted.precision <= 6) return node;
  const type = { kind: 'DateTime64', precision: 9, zone: 'UTC' } as const;
  return { ...node, type: isNullable(node.type) ? nullable(type) : type };
}

function fieldsOf({ metadata }: Footer, structure: ChField[] | undefined): Field[] {
  const nodes = nodesOf(metadata);
  const stored = nodes.map(({ name }) => name);
  const names = new Set(stored).size === stored.length ? stored : distinctNames(stored);
  const geometry = markGeometry(metadata);
  return nodes.map((each, index) => {
    const name = names[index]!;
    const declared = structure?.find((field) => field.name === name);
    const node = geometry(each.name, withDeclaredPrecision(each.node, declared));
    return { node, column: { name, type: node.type, reason: reasonFor(node.type) } };
  });
}

export async function openParquet(file: StoredFile, structure?: ChField[]): Promise<ParquetFile> {
  const footer = await readFooter(file);
  try {
    const groups = footer.metadata.row_groups;
    // Some writers leave the file's own count at zero.
    const rows = groups.reduce((sum, group) => sum + Number(group.num_rows), 0);
    const fields = fieldsOf(footer, structure);
    const leaves = fields.flatMap(({ node }) => leavesOf(node)).length;
    if (
      groups.some(({ columns }) => columns.filter((chunk) => chunk.meta_data && !chunk.file_path).length !== leaves)
    ) {
      throw new Error('some of its columns are encrypted, or kept in other files');
    }
    return { file, footer, fields, groups, rows };
  } catch (error) {
    throw damaged(file.url, 'Parquet', error);
  }
}
