import { z } from 'zod';
import { mapSeveral } from '../../../stores/several.ts';
import { damaged } from '../../damage.ts';
import type { Scalar } from '../../scalars.ts';
import type { FileOpener } from '../table-files.ts';
import { readAvro } from './avro.ts';
import type { Snapshot } from './metadata.ts';

const CONCURRENT_MANIFESTS = 8;
const DELETED = 2;
const CONTENTS = ['data', 'positions', 'equalities'] as const;

const count = z.bigint().transform(Number);

const manifestSchema = z.object({
  manifest_path: z.string(),
  added_files_count: z.int().nullish(),
  existing_files_count: z.int().nullish(),
  deleted_files_count: z.int().nullish(),
  partition_spec_id: z.int().optional(),
  sequence_number: count.nullish(),
});
type Manifest = z.infer<typeof manifestSchema>;

const boundsSchema = z.custom<{ key: number; value: Buffer }[]>(Array.isArray).nullish();
type Bounds = z.infer<typeof boundsSchema>;

const entrySchema = z.object({
  status: z.int(),
  sequence_number: count.nullish(),
  data_file: z.object({
    content: z.int().min(0).max(2).nullish(),
    file_path: z.string(),
    file_format: z.string(),
    partition: z.custom<Record<string, Scalar>>().transform((record): Scalar[] => Object.values(record)),
    record_count: count,
    file_size_in_bytes: count,
    lower_bounds: boundsSchema,
    upper_bounds: boundsSchema,
    key_metadata: z.unknown().optional(),
    equality_ids: z.array(z.coerce.number()).nullish(),
    referenced_data_file: z.string().nullish(),
  }),
});

/** A live data or delete file of a snapshot. */
export interface ManifestEntry {
  content: (typeof CONTENTS)[number];
  /** As the table records it. */
  path: string;
  format: string;
  isEncrypted: boolean;
  rows: number;
  bytes: number;
  /** Orders commits: a delete applies only to data that is no later than itself. */
  sequence: number;
  specId: number;
  /** One value for each field of the partition spec. */
  partition: Scalar[];
  equalityIds: number[];
  /** The one data file from which a file of positions deletes, where that is recorded. */
  referenced?: string;
  /** By field id. */
  lower?: Bounds;
  upper?: Bounds;
}

async function entriesOf(manifest: Manifest, open: FileOpener, withBounds: boolean): Promise<ManifestEntry[]> {
  const file = await open(manifest.manifest_path);
  const { records, header } = await readAvro(file, entrySchema);
  const counted =
    (manifest.added_files_count ?? 0) + (manifest.existing_files_count ?? 0) + (manifest.deleted_files_count ?? 0);
  if (records.length < counted) throw damaged(file.url, 'an Iceberg manifest', `it has fewer than ${counted} entries`);
  return records
    .filter(({ status }) => status !== DELETED)
    .map(({ sequence_number, data_file: stored }) => ({
      content: CONTENTS[stored.content ?? 0]!,
      path: stored.file_path,
      format: stored.file_format.toUpperCase(),
      isEncrypted: Boolean(stored.key_metadata),
      rows: stored.record_count,
      bytes: stored.file_size_in_bytes,
      sequence: sequence_number ?? manifest.sequence_number ?? 0,
      specId: manifest.partition_spec_id ?? Number(header['partition-spec-id']?.toString() ?? 0),
      partition: stored.partition,
      equalityIds: stored.equality_ids ?? [],
      referenced: stored.referenced_data_file ?? undefined,
      ...(withBounds ? { lower: stored.lower_bounds, upper: stored.upper_bounds } : {}),
    }));
}

/** The files of a snapshot, oldest first. Their bounds take far more memory than all the rest. */
export async function liveEntries(snapshot: Snapshot, open: FileOpener, withBounds: boolean): Promise<ManifestEntry[]> {
  const list = snapshot['manifest-list'];
  const manifests: Manifest[] = list
    ? (await readAvro(await open(list), manifestSchema)).records
    : (snapshot.manifests ?? []).map((path) => ({ manifest_path: path }));
  const entries = await mapSeveral(manifests, CONCURRENT_MANIFESTS, (manifest) =>
    entriesOf(manifest, open, withBounds),
  );
  return entries.flat().sort((left, right) => left.sequence - right.sequence);
}
