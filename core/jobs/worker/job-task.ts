import type { EngineContext } from '../../engine/engine.ts';
import type { JobSpec } from '../../model/job.ts';
import type { JobResult } from '../../model/result.ts';
import { runJob } from '../../transfer/run.ts';
import { hideUrlSecrets, mapStrings } from '../redactor.ts';

export async function job(spec: JobSpec, context: EngineContext): Promise<JobResult> {
  return mapStrings(await runJob(spec, context), hideUrlSecrets);
}
