import type { EngineContext } from '../../engine/engine.ts';
import { isWholeSchema, type JobSpec } from '../../model/job-spec.ts';
import type { JobResult } from '../../model/result.ts';
import { runJob, withWarnings } from '../../transfer/run.ts';
import { hideUrlSecrets, mapStrings } from '../redactor.ts';
import { addBallast, dropBallast } from './ballast.ts';

export async function job(spec: JobSpec, context: EngineContext): Promise<JobResult> {
  // The rows that a database's lanes read ahead weigh as much, and more would only let garbage pile up. Small tables have none.
  if (spec.source?.kind === 'database' && !isWholeSchema(spec.source)) dropBallast();
  else addBallast();
  return mapStrings(await withWarnings(context, (own) => runJob(spec, own)), hideUrlSecrets);
}
