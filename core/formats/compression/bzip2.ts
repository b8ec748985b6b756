import { PassThrough, Readable } from 'node:stream';
import unbzip2 from 'unbzip2-stream';

/** The library's stream is of the old kind, which cannot be iterated and passes no errors along. */
export async function* bunzip2(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const source = Readable.from(chunks);
  const plain = new PassThrough();
  const fail = (error: Error): void => void plain.destroy(error);
  source.on('error', fail).pipe(unbzip2()).on('error', fail).pipe(plain);
  try {
    yield* plain;
  } finally {
    source.destroy();
  }
}
