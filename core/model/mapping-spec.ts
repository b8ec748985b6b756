import { z } from 'zod';

/** What the user changed about one source column. */
export const columnChoiceSchema = z.strictObject({
  source: z.string(),
  include: z.boolean().optional(),
  name: z.string().optional(),
  /** A PostgreSQL type for a table, a ClickHouse type for a file. */
  type: z.string().optional(),
  nullable: z.boolean().optional(),
  allowLoss: z.boolean().optional(),
});
export type ColumnChoice = z.infer<typeof columnChoiceSchema>;

export const ENCODING_CHECKS = ['fail', 'remove', 'replace', 'truncate'] as const;
export type EncodingCheck = (typeof ENCODING_CHECKS)[number];

export const mappingSpecSchema = z.strictObject({
  columns: z.array(columnChoiceSchema).optional(),
  /** Accepts loss in every column. */
  allowLoss: z.boolean().optional(),
  ignoreExtra: z.boolean().optional(),
  snakeCase: z.boolean().optional(),
  /** Where structs and maps go in a new table. Defaults to `jsonb`. */
  nested: z.enum(['jsonb', 'text', 'composite']).optional(),
  /** The zone of values that have none. Defaults to UTC. */
  timezone: z.string().optional(),
  encodingCheck: z.enum(ENCODING_CHECKS).optional(),
});
export type MappingSpec = z.infer<typeof mappingSpecSchema>;
