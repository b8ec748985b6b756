import { z } from 'zod';

/** How a text file or a sheet is laid out. Reading detects whatever is left out. */
export const dialectSchema = z.strictObject({
  encoding: z.string().optional(),
  delimiter: z.string().min(1).optional(),
  /** The empty string turns quoting off. */
  quote: z.string().max(1).optional(),
  escape: z.enum(['double', 'backslash', 'none']).optional(),
  header: z.boolean().optional(),
  /** The names that a header would have. A first row of text that has none of them is data. */
  names: z.array(z.string()).optional(),
  /** Lines above the header, or above the first row. */
  skipRows: z.int().min(0).optional(),
  /** Whether a row of nothing but separators is padding or a row of NULLs. */
  emptyRows: z.enum(['skip', 'keep']).optional(),
  /** Spellings of NULL. Writing uses the first. */
  null: z.array(z.string()).optional(),
  dateOrder: z.enum(['dmy', 'mdy', 'ymd']).optional(),
  decimalMark: z.enum(['.', ',']).optional(),
  sheet: z.string().optional(),
  /** The key of a JSON document under which the records are. */
  recordsKey: z.string().optional(),
  /** Paths into JSON records, such as `event.meta.x`, to read as columns of their own. */
  paths: z.array(z.string()).optional(),
});
export type Dialect = z.infer<typeof dialectSchema>;

/** The options that reading and writing a file share. */
export const fileOptionsShape = {
  format: z.string().optional(),
  structure: z.string().optional(),
  compression: z.string().optional(),
  dialect: dialectSchema.optional(),
  /** The saved store connection to use, where the location alone does not settle it. */
  connection: z.string().optional(),
  /** Milliseconds that a request to a store may take. */
  timeout: z.int().positive().optional(),
};
