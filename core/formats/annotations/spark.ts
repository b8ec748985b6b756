import { z } from 'zod';
import { once } from '../../model/cached.ts';
import { timestampType } from '../../model/ch-family.ts';
import type { ChType } from '../../model/ch-type.ts';
import { jsonIn } from '../../model/validation.ts';
import { resized } from '../vectors.ts';
import { type Annotation, isSignedInt, type KeyValues, type LogicalScalar } from './annotate.ts';
import { legacyCalendar } from './legacy-calendar.ts';

/** The attribute of an Avro or ORC type that names the Spark type it stands for. */
export const SPARK_TYPE = 'spark.sql.catalyst.type';

const SCHEMA = 'org.apache.spark.sql.parquet.row.metadata';

/** For each kind of value, the release that first wrote it in the Gregorian calendar, and the key that says it did not. */
const CALENDARS = {
  dateTime: { since: '3.0.0', key: 'org.apache.spark.legacyDateTime' },
  int96: { since: '3.1.0', key: 'org.apache.spark.legacyINT96' },
};

const releaseOrder = once(() => new Intl.Collator('en', { numeric: true }));

/** The legacy calendar, if Spark wrote these values of a Parquet or Avro file in it. */
export function sparkCalendar(metadata: KeyValues, values: keyof typeof CALENDARS): Annotation | undefined {
  const { since, key } = CALENDARS[values];
  // Spark has named its release since 2.4.6, and its schema for longer.
  const version = metadata.get('org.apache.spark.version') ?? (metadata.has(SCHEMA) ? '2' : undefined);
  const isLegacy = metadata.has(key) || (version !== undefined && releaseOrder().compare(version, since) < 0);
  return isLegacy ? legacyCalendar(metadata.get('org.apache.spark.timeZone')) : undefined;
}

/** The Spark types that are stored as plain integers. */
export function sparkType(name: string | undefined, stored: ChType): LogicalScalar | undefined {
  const reason = `Spark marks these values as ${name}.`;
  if (/^interval (year|month)/.test(name ?? '') && isSignedInt(stored, 32)) {
    return { type: { kind: 'Interval', unit: 'Month' }, reason, convert: ({ bytes }) => resized(bytes, 4, 8, true) };
  }
  if (!isSignedInt(stored, 64)) return undefined;
  if (name === 'timestamp_ntz') return { type: timestampType(6, false), reason };
  return name?.startsWith('interval ') ? { type: { kind: 'Interval', unit: 'Microsecond' }, reason } : undefined;
}

/** A type, as the names of its scalars. */
const scalarsSchema: z.ZodType<string[]> = z.lazy(() =>
  z.union([
    z.string().transform((name) => [name]),
    structSchema.transform(({ fields }) => fields.flatMap(({ type }) => type)),
    z.object({ elementType: scalarsSchema }).transform(({ elementType }) => elementType),
    z
      .object({ keyType: scalarsSchema, valueType: scalarsSchema })
      .transform((map) => [...map.keyType, ...map.valueType]),
    z.object({ sqlType: scalarsSchema }).transform(({ sqlType }) => sqlType),
  ]),
);
const structSchema = z.object({ fields: z.array(z.object({ name: z.string(), type: scalarsSchema })) });

/** The schema that Spark keeps in a Parquet footer. */
export function sparkSchema(metadata: KeyValues): Annotation | undefined {
  const fields = jsonIn(metadata.get(SCHEMA), structSchema)?.fields;
  const scalars = new Map(fields?.map(({ name, type }) => [name, type]));
  return fields && ((stored, column, leaf) => sparkType(scalars.get(column)?.[leaf], stored));
}
