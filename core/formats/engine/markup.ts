/** What the engine leaves unescaped in Markdown, XML and SQL, where a name or a value would become syntax. */

import { ByteSink } from '../../codec/byte-sink.ts';
import { Vector } from '../../codec/vector.ts';
import { partsOf } from '../../model/ch-nesting.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import type { Format } from '../../model/formats.ts';

/** An underscore inside a word is no emphasis. */
const MARKDOWN_SYNTAX = /[|<*`~]|&(?=#?\w+;)|\](?=\()|(?<![^\W_])_|_(?![^\W_])/g;

const asEntity = (char: string): string => `&#${char.charCodeAt(0)};`;

export function escapeName(name: string, { markup }: Format): string {
  if (markup === 'markdown') return name.replace(MARKDOWN_SYNTAX, asEntity).replace(/[\\\r\n]/g, asEntity);
  return markup === 'sql' ? name.replace(/[`\\]/g, '$&$&') : name;
}

/** With entities, since the engine would double a backslash. */
export function escapeMarkdown(vector: Vector, type: ChType): Vector {
  if (bareType(type).kind !== 'String') {
    const children = partsOf(type).map((part, at) => escapeMarkdown(vector.children[at]!, part));
    return children.length > 0 ? new Vector(vector.length, { ...vector, children }) : vector;
  }
  const { length, nulls } = vector;
  const [out, starts, ends] = [new ByteSink(), new Uint32Array(length), new Uint32Array(length)];
  for (let row = 0; row < length; row++) {
    starts[row] = out.offset;
    if (!vector.isNull(row))
      out.text(vector.bytes.toString('utf8', vector.starts[row], vector.ends[row]).replace(MARKDOWN_SYNTAX, asEntity));
    ends[row] = out.offset;
  }
  return new Vector(length, { bytes: out.bytes, starts, ends, nulls });
}

/** A parser would read a carriage return as a line feed, and refuse `]]>`. The engine's own tags have neither. */
export async function* escapeXml(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let before = '';
  for await (const chunk of chunks) {
    const text = chunk.toString('latin1');
    const escaped = (before + text).replace(/\r|(?<=\]\])>/g, asEntity);
    yield Buffer.from(escaped.slice(before.length), 'latin1');
    before = /\]*$/.exec((before + text).slice(-2))![0];
  }
}

const XML_NULL = Buffer.from('\\N');

/** Not even an entity may stand for a control character other than a tab or a line's end, or tell a text from NULL. */
export function isOutsideXml(text: Uint8Array): boolean {
  return XML_NULL.equals(text) || text.some((byte) => byte < 0x20 && byte !== 0x09 && byte !== 0x0a && byte !== 0x0d);
}
