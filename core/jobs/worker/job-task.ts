import type { EngineContext } from '../../engine/engine.ts';
import type { JobSpec } from '../../model/job-spec.ts';
import type { JobResult } from '../../model/result.ts';
import { runJob, withWarnings } from '../../transfer/run.ts';
import { hideUrlSecrets, mapStrings } from '../redactor.ts';
import { addBallast, dropBallast } from './ballast.ts';

export async function job(spec: JobSpec, context: EngineContext): Promise<JobResult> {
  // The rows that a database's lanes read ahead weigh as much, and more would only let garbage pile up.
  if (spec.source?.kind === 'database') dropBallast();
  else addBallast();
  return mapStrings(await withWarnings(context, (own) => runJob(spec, own)), hideUrlSecrets);
}
