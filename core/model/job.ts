import { z } from 'zod';
import { fileTargetSchema } from './file-target.ts';
import { mappingSpecSchema } from './mapping-spec.ts';
import { sourceSpecSchema } from './source-spec.ts';
import { tableTargetSchema } from './table-target.ts';

/** How a job may use the computer. The same fields are settings; a job's own win. */
export const resourcesSchema = z.strictObject({
  /** `auto`, `native`, `wasm`, or a ClickHouse connection's name or URL for the remote engine. */
  engine: z.string().optional(),
  lanes: z.int().min(1).max(32).optional(),
  /** Bytes; 0 is no limit. */
  maxMemory: z.int().min(0).optional(),
  maxThreads: z.int().min(0).optional(),
  maxParsingThreads: z.int().min(0).optional(),
});
export type Resources = z.infer<typeof resourcesSchema>;

/** A store's secrets, by the names that statements and job files know them by. */
export const STORE_SECRETS = {
  access_key: 'accessKey',
  access_secret: 'accessSecret',
  session_token: 'sessionToken',
  sas: 'sas',
  bearer_token: 'bearerToken',
} as const;

/** One transfer, whichever door it came through. A table target makes it an import, a file target an export. */
export const jobSpecSchema = z.strictObject({
  version: z.literal(1),
  name: z.string().optional(),
  source: sourceSpecSchema,
  target: z.discriminatedUnion('kind', [tableTargetSchema, fileTargetSchema]),
  mapping: mappingSpecSchema.optional(),
  resources: resourcesSchema.optional(),
  /** Reads everything, reports what would not fit and writes nothing. */
  check: z.boolean().optional(),
  /** Compares checksums of source and target before committing. */
  verify: z.boolean().optional(),
  /** The environment variables that hold a store's secrets, by the secret's name. */
  secretsFrom: z
    .partialRecord(
      z.enum(Object.keys(STORE_SECRETS) as (keyof typeof STORE_SECRETS)[]),
      z.string().regex(/^[A-Za-z_]\w*$/, 'Expected the name of an environment variable'),
    )
    .optional(),
  /** The source's columns when the job was saved. A run stops if they have changed. */
  expectedColumns: z.array(z.strictObject({ name: z.string(), type: z.string() })).optional(),
});
export type JobSpec = z.infer<typeof jobSpecSchema>;
