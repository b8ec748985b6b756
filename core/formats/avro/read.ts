import type { EngineContext } from '../../engine/engine.ts';
import { namesEngine } from '../../engine/local/native-package.ts';
import { holds } from '../../model/ch-nesting.ts';
import { SluiceError } from '../../model/errors.ts';
import { damaged, orDamaged } from '../../stores/damage.ts';
import { type Annotation, annotated } from '../annotations/annotate.ts';
import { hiveCalendar } from '../annotations/legacy-calendar.ts';
import { SPARK_TYPE, sparkCalendar, sparkType } from '../annotations/spark.ts';
import { unpacked } from '../compression.ts';
import { engineSource } from '../engine/read.ts';
import type { FileRequest, Source } from '../source.ts';
import { columnsOf, describeFile } from '../typed-file.ts';
import { readByEngine } from './by-engine.ts';
import { AVRO_CODECS } from './codecs.ts';
import { type AvroHeader, readAvroHeader } from './header.ts';
import { avroBlocks } from './rows.ts';
import { type AvroNode, resolveSchema, scalarsOf, typeOf } from './schema.ts';

function annotationsOf({ metadata }: AvroHeader, { names, parts }: AvroNode): (Annotation | undefined)[] {
  const scalars = new Map(names.map((name, at) => [name, scalarsOf(parts[at]!)]));
  const types: Annotation = (stored, column, leaf) => sparkType(scalars.get(column)?.[leaf]?.[SPARK_TYPE], stored);
  return [sparkCalendar(metadata, 'dateTime') ?? hiveCalendar(metadata, 'avro'), types];
}

function cannotUnpack(file: string, codec: string, where = ''): SluiceError {
  return new SluiceError(
    'unsupported',
    `${file} is compressed with the Avro codec ${JSON.stringify(codec.slice(0, 40))}, which Sluice cannot unpack${where}.`,
    'Have it written with deflate, snappy or zstandard, or convert it: avro-tools recodec --codec deflate old.avro new.avro',
    { file },
  );
}

/**
 * Sluice decodes the records itself, several times as fast as the WebAssembly engine. The engine reads them where the
 * user names one, and where the schema has what only it can print, such as a union of several types.
 */
export default async function readAvro(request: FileRequest, context: EngineContext): Promise<Source> {
  const file = await unpacked(request, context);
  const header = await readAvroHeader(file);
  if (!header.isWhole) throw damaged(file.url, 'Avro', 'it ends in the middle of a block');
  if (!AVRO_CODECS.has(header.codec)) throw cannotUnpack(file.url, header.codec);
  const root = await orDamaged(file.url, 'Avro', () => resolveSchema(header.schema));
  const annotations = annotationsOf(header, root);
  const type = await orDamaged(file.url, 'Avro', () => typeOf(root));
  const isDecodable = !holds(type, ({ kind }) => kind === 'Unsupported');
  const engineUnpacks = header.codec !== 'bzip2';
  if (type.kind !== 'Tuple' || !isDecodable || (namesEngine(context) && engineUnpacks)) {
    if (!engineUnpacks) throw cannotUnpack(file.url, header.codec, ' where only the engine can read the schema');
    const read = await readByEngine({ ...request, file }, header, context);
    return engineSource(request, file, { ...read, annotations }, context);
  }
  const columns = columnsOf(type.fields);
  const source: Source = {
    description: describeFile(request, columns),
    blocks: ({ limit } = {}) => avroBlocks({ file, header, root, columns }, limit, context),
  };
  return annotations.reduce(annotated, source);
}
