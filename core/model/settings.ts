import { z } from 'zod';
import { resourcesSchema } from './job.ts';

export const settingsSchema = z.strictObject({
  theme: z.enum(['system', 'light', 'dark']).optional(),
  resources: resourcesSchema.optional(),
  /** Hosts, each with an optional port. When the list is set, every other host is refused. */
  allowedEndpoints: z.array(z.string()).optional(),
  recent: z.array(z.string()).optional(),
  /** Pane sizes, by group and pane. */
  layout: z.record(z.string(), z.record(z.string(), z.number())).optional(),
});
export type Settings = z.infer<typeof settingsSchema>;
