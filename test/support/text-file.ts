import { readFileAs } from '../../core/formats/registry.ts';
import { resolveFormat } from '../../core/model/formats.ts';

/** Opens text that is in memory as the file `name`. An array of buffers is read in just those chunks. */
export function openText(name, content, { format, structure, ...dialect } = {}) {
  const chunks = [content].flat().map((chunk) => (Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk)));
  const file = {
    url: name,
    size: chunks.reduce((size, chunk) => size + chunk.length, 0),
    read: async (start, end) => Buffer.concat(chunks).subarray(start, end),
    async *stream() {
      yield* chunks;
    },
  };
  const found = resolveFormat(format, name);
  const spec = { kind: 'files', locations: [name], format, structure, dialect };
  const request = { file, format: found.name, compression: 'none', spec };
  return readFileAs(request, { signal: new AbortController().signal, resources: {} });
}

/** All that a reader makes of the text: its description, the rows as strings, their lines and the malformed ones. */
export async function readText(name, content, options?) {
  const source = await openText(name, content, options);
  const { columns } = source.description;
  const read = { rows: [], lines: [], malformed: [] };
  for await (const { rows, vectors, origin, malformed = [] } of source.blocks()) {
    for (let row = 0; row < rows; row++) {
      const cells = vectors.map((vector) => (vector.isNull(row) ? null : vector.text(row)));
      read.rows.push(cells);
      read.lines.push(origin.lines[row]);
    }
    read.malformed.push(...malformed);
  }
  return {
    ...source.description,
    ...read,
    names: columns.map((column) => column.name),
    types: columns.map((column) => column.text.inferred),
  };
}
