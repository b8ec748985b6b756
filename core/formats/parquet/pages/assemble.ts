import { Vector } from '../../../codec/vector.ts';
import { isNullable } from '../../../model/ch-type.ts';
import { type Leaf, leavesOf, type Node } from '../schema.ts';
import type { LeafRows } from './leaf-reader.ts';

/**
 * Builds a node's vector. The levels of any leaf below a list or a struct say where each of its
 * values begins, whether it is NULL and how many items it has, which keeps NULL apart from empty.
 */
export function assemble(node: Node, leaves: Map<number, LeafRows>): Vector {
  const rowsOf = (leaf: Leaf): LeafRows => leaves.get(leaf.index)!;
  if (node.kind === 'leaf') return rowsOf(node).vector;
  const { definitions, repetitions } = rowsOf(leavesOf(node)[0]!);
  const { slot, defined } = node;
  const nulls = new Uint8Array(definitions.length);
  const bounds = new Uint32Array(definitions.length + 1);
  let rows = 0;
  let items = 0;
  for (let entry = 0; entry < definitions.length; entry++) {
    const definition = definitions[entry]!;
    const repetition = repetitions[entry]!;
    if (definition >= slot.definition && repetition <= slot.repetition) nulls[rows++] = definition < defined ? 1 : 0;
    if (definition > defined && repetition <= slot.repetition + 1) items++;
    bounds[rows] = items;
  }
  const children = node.children.map((child) => assemble(child, leaves));
  if (children.some((child) => child.length !== (node.kind === 'list' ? items : rows))) {
    throw new Error('the fields of a nested column disagree about its shape');
  }
  return new Vector(rows, {
    nulls: isNullable(node.type) ? nulls.subarray(0, rows) : null,
    children,
    ...(node.kind === 'list' && { starts: bounds.subarray(0, rows), ends: bounds.subarray(1, rows + 1) }),
  });
}
