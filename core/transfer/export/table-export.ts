import type { Source } from '../../formats/source.ts';
import type { JobSpec } from '../../model/job.ts';
import type { JobResult } from '../../model/result.ts';
import type { Destination } from './destination.ts';
import type { Output } from './output.ts';
import type { ReadRequest } from './table-reader.ts';

/** A source whose blocks have the types of the file. */
export interface Reader extends Source {
  /** By column, how many values an accepted loss changed in the last whole read. */
  changed: Record<string, number>;
  lanes?: number;
  /** Reads every row, and reports the values that would stop the export. */
  check(): Promise<JobResult>;
}

export function readRequestOf({ mapping }: JobSpec, { format, target }: Output): ReadRequest {
  return { format: format.name, structure: target.structure, mapping, groupBy: target.partitionBy };
}

/** Writes the reader's rows or, without a destination, only checks them. */
export async function exportReader(reader: Reader, destination: Destination | undefined): Promise<JobResult> {
  const result = await (destination ? destination.write(reader) : reader.check());
  const changed = Object.keys(reader.changed).length > 0 ? reader.changed : undefined;
  return { ...result, changed, lanes: reader.lanes };
}
