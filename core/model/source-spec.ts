import { z } from 'zod';
import { fileOptionsShape } from './file-options.ts';

/** Steps that the engine applies to the rows before they are mapped. Expressions are ClickHouse SQL. */
export const shapeSchema = z.strictObject({
  select: z.array(z.string()).optional(),
  computed: z.array(z.strictObject({ name: z.string(), expression: z.string() })).optional(),
  filter: z.string().optional(),
  orderBy: z.array(z.strictObject({ column: z.string(), descending: z.boolean().optional() })).optional(),
  limit: z.int().min(0).optional(),
});
export type Shape = z.infer<typeof shapeSchema>;

export const fileSourceSchema = z.strictObject({
  kind: z.literal('files'),
  /** Paths, URLs, wildcards, folders, or `-` for standard input. */
  locations: z.array(z.string().min(1)).min(1),
  ...fileOptionsShape,
  /** False reads only a folder's own files, as statements do. */
  recursive: z.boolean().optional(),
  /** A column to add that holds each row's file name. */
  fileColumn: z.string().optional(),
  /** The Iceberg snapshot to read. */
  snapshot: z.string().optional(),
  shape: shapeSchema.optional(),
});
export type FileSource = z.infer<typeof fileSourceSchema>;

/** A table or a query of a PostgreSQL or ClickHouse database. */
export const databaseSourceSchema = z.strictObject({
  kind: z.literal('database'),
  /** A URL, a saved connection's name or `playground`. Without it the `PG*` variables apply. */
  db: z.string().optional(),
  table: z.string().optional(),
  query: z.string().optional(),
  /** Every table of this schema, each to a file of its own. */
  schema: z.string().optional(),
});
export type DatabaseSource = z.infer<typeof databaseSourceSchema>;

/** ClickHouse SQL that the engine runs over files and database tables, each known by a name. */
export const querySourceSchema = z.strictObject({
  kind: z.literal('query'),
  sql: z.string().min(1),
  tables: z.record(z.string(), z.discriminatedUnion('kind', [fileSourceSchema, databaseSourceSchema])).optional(),
});
export type QuerySource = z.infer<typeof querySourceSchema>;

export const sourceSpecSchema = z.discriminatedUnion('kind', [
  fileSourceSchema,
  databaseSourceSchema,
  querySourceSchema,
]);
export type SourceSpec = z.infer<typeof sourceSpecSchema>;
