import { type FileMetaData, parquetSchema, type SchemaTree } from 'hyparquet';
import { type ChType, nullable } from '../../model/ch-type.ts';
import { SluiceError } from '../../model/errors.ts';
import { leafType } from './leaf-type.ts';

const DEEPEST = 100;

/** A pair of Dremel levels. */
export interface Levels {
  definition: number;
  repetition: number;
}

interface Placed {
  type: ChType;
  /** The node has a value, NULL or not, wherever an entry is defined this far and repeats no deeper. */
  slot: Levels;
  /** The definition level from which that value is not NULL. */
  defined: number;
}

export interface Leaf extends Placed {
  kind: 'leaf';
  /** Its chunk's place in every row group. */
  index: number;
  /** From the schema's root down to the leaf. */
  path: SchemaTree[];
}

/** A part of a column as its reader sees it: the wrappers of lists and maps are gone, and a map is a list of pairs. */
export type Node = Leaf | (Placed & { kind: 'list' | 'struct'; children: Node[] });

export function leavesOf(node: Node): Leaf[] {
  return node.kind === 'leaf' ? [node] : node.children.flatMap(leavesOf);
}

function annotation({ element }: SchemaTree): string | undefined {
  return element.logical_type?.type ?? element.converted_type;
}

/** The format's rules for old two-level lists say when the repeated node is the item and not its wrapper. */
function wrapsItem(list: SchemaTree, repeated: SchemaTree): boolean {
  const [only, second] = repeated.children;
  if (!only || second || only.element.repetition_type === 'REPEATED') return false;
  return repeated.element.name !== 'array' && repeated.element.name !== `${list.element.name}_tuple`;
}

class Walker {
  private leaves = 0;

  /** `defined` is the definition level of the field's parent. */
  field(path: SchemaTree[], slot: Levels, defined: number): Node {
    if (path.length > DEEPEST) {
      throw new SluiceError(
        'limit_exceeded',
        `The schema is nested over ${DEEPEST} deep.`,
        'Flatten it at its source.',
      );
    }
    const { repetition_type } = path.at(-1)!.element;
    if (repetition_type === 'REPEATED')
      return this.list(slot, defined, (item) => this.value(path, item, item.definition));
    if (repetition_type !== 'OPTIONAL') return this.value(path, slot, defined);
    const node = this.value(path, slot, defined + 1);
    return { ...node, type: nullable(node.type) };
  }

  private value(path: SchemaTree[], slot: Levels, defined: number): Node {
    const tree = path.at(-1)!;
    const [only, second] = tree.children;
    if (!only) {
      if (!tree.element.type) throw new Error(`the group ${tree.element.name} has no fields`);
      return { kind: 'leaf', type: leafType(tree.element), slot, defined, index: this.leaves++, path };
    }
    const kind = !second && only.element.repetition_type === 'REPEATED' ? annotation(tree) : undefined;
    const isMap = kind === 'MAP' || kind === 'MAP_KEY_VALUE';
    if (kind !== 'LIST' && !isMap) return this.struct(path, slot, defined);
    const node = this.list(slot, defined, (item) =>
      wrapsItem(tree, only)
        ? this.field([...path, only, only.children[0]!], item, item.definition)
        : this.value([...path, only], item, item.definition),
    );
    const pair = node.children[0]!;
    if (!isMap || pair.kind !== 'struct' || pair.children.length !== 2) return node;
    return { ...node, type: { kind: 'Map', key: pair.children[0]!.type, value: pair.children[1]!.type } };
  }

  private list(slot: Levels, defined: number, itemAt: (slot: Levels) => Node): Exclude<Node, Leaf> {
    const item = itemAt({ definition: defined + 1, repetition: slot.repetition + 1 });
    return { kind: 'list', type: { kind: 'Array', item: item.type }, slot, defined, children: [item] };
  }

  private struct(path: SchemaTree[], slot: Levels, defined: number): Node {
    const members = path.at(-1)!.children;
    const children = members.map((member) => this.field([...path, member], slot, defined));
    const fields = members.map(({ element }, index) => ({ name: element.name, type: children[index]!.type }));
    return { kind: 'struct', type: { kind: 'Tuple', fields }, slot, defined, children };
  }
}

/** The file's columns. */
export function nodesOf(metadata: FileMetaData): { name: string; node: Node }[] {
  const root = parquetSchema(metadata);
  const walker = new Walker();
  return root.children.map((tree) => ({
    name: tree.element.name,
    node: walker.field([root, tree], { definition: 0, repetition: 0 }, 0),
  }));
}
