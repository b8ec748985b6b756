import type { RowGroup } from 'hyparquet';
import { bareType, type ChField, isNullable, nullable } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import type { StoredFile } from '../../stores/store.ts';
import { columnsOf } from '../columns.ts';
import { damaged } from '../damage.ts';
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
  const geometry = markGeometry(metadata);
  const fields = nodesOf(metadata).map(({ name, node }) => {
    const declared = structure?.find((field) => field.name === name);
    return { name, node: geometry(name, withDeclaredPrecision(node, declared)) };
  });
  const columns = columnsOf(fields.map(({ name, node }) => ({ name, type: node.type })));
  return fields.map(({ node }, at) => ({ node, column: columns[at]! }));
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
