import { bareType } from '../../../model/ch-type.ts';
import { childLocation, shownLocation } from '../../../stores/location.ts';
import { damaged } from '../../damage.ts';
import { parseScalar, type Scalar } from '../../scalars.ts';
import { type DataFile, type LakeField, type LakeTable, refusal } from '../table.ts';
import { type FileOpener, withoutFileScheme } from '../table-files.ts';
import { type DeltaState, replayLog } from './log.ts';
import { deltaFields } from './schema.ts';

const NEWEST_READER = 3;

/** Deletion vectors may be switched on; a file that has one is refused. */
const KNOWN_FEATURES = ['columnMapping', 'timestampNtz', 'typeWidening', 'vacuumProtocolCheck', 'deletionVectors'];

function assertReadable({ protocol, files }: DeltaState, table: string): void {
  const { minReaderVersion = 1, readerFeatures } = protocol ?? {};
  if (minReaderVersion > NEWEST_READER) throw refusal(table, `Delta Lake's reader version ${minReaderVersion}`);
  const unknown = readerFeatures?.find((feature) => !KNOWN_FEATURES.includes(feature));
  if (unknown) throw refusal(table, `the feature ${unknown}`);
  if (files.values().some(({ deletionVector }) => deletionVector)) throw refusal(table, 'deletion vectors');
}

function partitionValue(text: string | null | undefined, field: LakeField, table: string): Scalar {
  if (!text) return null;
  const type = bareType(field.type);
  if (type.meaning === 'binary') throw refusal(table, `the binary partition column ${field.name}`);
  // Such a value is in the time zone of whoever wrote it, which the log does not record.
  if (type.kind === 'DateTime64' && type.zone && !text.endsWith('Z')) {
    throw refusal(table, `partition values of ${field.name} that lack their time zone`);
  }
  return parseScalar(text, type);
}

function tableOf(state: DeltaState, folder: string, open: FileOpener): LakeTable {
  const table = shownLocation(folder);
  if (!state.metaData) throw new Error('it never gives a schema');
  const { schemaString, configuration, partitionColumns } = state.metaData;
  const fields = deltaFields(schemaString, configuration?.['delta.columnMapping.mode'] ?? undefined);
  const partitioning = fields.filter(({ name }) => partitionColumns?.includes(name));
  const files = [...state.files].map(([path, { size, stats, partitionValues }]): DataFile => {
    const location = /^(\w+:)?\//.test(path) ? withoutFileScheme(path) : childLocation(folder, path);
    const values = partitioning.map(
      (field) => [field, partitionValue(partitionValues?.[field.storedNames![0]!], field, table)] as const,
    );
    const rows = /^\{\s*"numRecords":\s*(\d+)/.exec(stats ?? '')?.[1];
    return {
      url: shownLocation(location),
      bytes: size,
      rows: rows ? Number(rows) : undefined,
      partition: new Map(values),
      open: () => open(location),
    };
  });
  return { format: 'DeltaLake', fields, files, notes: [`Version ${state.version} of ${table}.`] };
}

/** `names` are those of the files in the folder's `_delta_log`. */
export async function readDelta(
  folder: string,
  names: string[],
  version: string | undefined,
  open: FileOpener,
): Promise<LakeTable> {
  const state = await replayLog(names, version, (name) => open(childLocation(folder, `_delta_log/${name}`)));
  assertReadable(state, shownLocation(folder));
  try {
    return tableOf(state, folder, open);
  } catch (error) {
    throw damaged(shownLocation(folder), 'a Delta Lake table', error);
  }
}
