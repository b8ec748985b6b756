import { z } from 'zod';
import { fileOptionsShape } from './file-options.ts';

export const fileTargetSchema = z.strictObject({
  kind: z.literal('files'),
  /** A path, a URL, or `-` for standard output. With several files it names their folder. */
  location: z.string().min(1),
  ...fileOptionsShape,
  overwrite: z.boolean().optional(),
  partitionBy: z.array(z.string()).optional(),
  /** Bytes. */
  maxFileSize: z.int().positive().optional(),
  compressionLevel: z.int().optional(),
  /** Rows in a Parquet row group. */
  rowGroupSize: z.int().positive().optional(),
});
export type FileTarget = z.infer<typeof fileTargetSchema>;
