import { duckdb } from './duckdb.ts';

/** Writes made-up taxi trips, with the types that give a mapping something to say. */
export function writeTrips(path, rows, first = 1) {
  return duckdb(`COPY (
    SELECT id AS trip_id,
      (TIMESTAMP '2026-03-01' + to_seconds(id * 37 + hash(id) % 30))::TIMESTAMP_NS AS pickup,
      ['Harbour', 'Old Town', 'Airport', 'University', 'Riverside', 'Old Town'][(1 + hash(id, 1) % 6)::INT] AS zone,
      (1 + hash(id, 2) % 2 + hash(id, 3) % 3)::SMALLINT AS riders,
      round(0.4 + (hash(id, 4) % 90) * (hash(id, 5) % 40) / 190, 2) AS distance_km,
      (3 + (hash(id, 4) % 2900 + hash(id, 6) % 2100) / 100)::DECIMAL(10, 2) AS fare,
      CASE WHEN hash(id, 7) % 4 > 0 THEN (hash(id, 8) % 900 / 100)::DECIMAL(6, 2) END AS tip,
      ['card', 'app', 'night'][1:(hash(id, 9) % 4)::INT] AS tags,
      {'make': ['van', 'sedan'][(1 + id % 2)::INT], 'seats': (7 - id % 2 * 3)::INT} AS vehicle,
      md5(id::TEXT)::UUID AS receipt
    FROM range(${first}, ${first + rows}) AS ids(id)) TO '${path}' (COMPRESSION zstd, ROW_GROUP_SIZE 20480)`);
}
