/** Writes the published JSON schema of job files. */

import { writeFileSync } from 'node:fs';
import { jobFileJsonSchema } from '../core/jobs/job-file.ts';
import { packageFile } from '../core/model/programs.ts';

writeFileSync(packageFile('docs/job.schema.json'), `${JSON.stringify(jobFileJsonSchema(), null, 2)}\n`);
