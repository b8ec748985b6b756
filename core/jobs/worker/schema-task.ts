import type { TaskContext } from '../../model/context.ts';
import { SluiceError } from '../../model/errors.ts';
import type { JobSpec } from '../../model/job.ts';

export async function schemaFiles(
  _: { spec: JobSpec; schema: string },
  _c: TaskContext,
): Promise<{ location: string; table: string; exists: boolean }[]> {
  throw new SluiceError('unsupported', '', '');
}
