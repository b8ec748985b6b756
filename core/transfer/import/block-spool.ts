import { appendFile, open } from 'node:fs/promises';
import { deserialize, serialize } from 'node:v8';
import type { Block } from '../../codec/block.ts';
import { Vector } from '../../codec/vector.ts';

type Parts = Pick<Vector, 'length' | 'nulls' | 'bytes' | 'starts' | 'ends'> & { children: Parts[] };

function toParts({ length, nulls, bytes, starts, ends, children }: Vector): Parts {
  return { length, nulls, bytes, starts, ends, children: children.map(toParts) };
}

function fromParts(parts: Parts): Vector {
  return new Vector(parts.length, { ...parts, children: parts.children.map(fromParts) });
}

/** Keeps blocks in a file, for a source that may not give the same rows in the same order twice. */
export class BlockSpool {
  private readonly path: string;
  private readonly sizes: number[] = [];

  constructor(path: string) {
    this.path = path;
  }

  async add({ columns, rows, vectors }: Block): Promise<void> {
    const bytes = serialize({ columns, rows, parts: vectors.map(toParts) });
    this.sizes.push(bytes.length);
    await appendFile(this.path, bytes);
  }

  async *blocks(): AsyncGenerator<Block> {
    await using file = await open(this.path);
    for (const size of this.sizes) {
      const { columns, rows, parts } = deserialize((await file.read(Buffer.alloc(size), 0, size)).buffer);
      yield { columns, rows, vectors: parts.map(fromParts) };
    }
  }
}
