import type { LogicalType } from 'hyparquet';
import { z } from 'zod';
import { bareType, type ChType } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { jsonIn } from '../../model/validation.ts';
import type { KeyValues } from './annotate.ts';

/** What a geometry without a stated reference system is in: longitude and latitude on WGS 84. */
const DEFAULT_SRID = 4326;

export const GEO_KEY = 'geo';

const crsSchema = z.object({ id: z.object({ authority: z.string(), code: z.union([z.string(), z.number()]) }) });
const geoSchema = z.object({
  columns: z.record(z.string(), z.object({ encoding: z.string(), crs: z.unknown().optional() })),
});

/** A reference system is PROJJSON or a name such as `EPSG:3857`. One without an EPSG code has no SRID. */
export function sridOf(crs: unknown): number | undefined {
  const id = crsSchema.safeParse(crs).data?.id;
  const name = id ? `${id.authority}:${id.code}` : crs;
  if (name === undefined || name === 'OGC:CRS84') return DEFAULT_SRID;
  return Number(/^(?:EPSG|srid):(\d+)$/i.exec(String(name))?.[1]) || undefined;
}

/** Gives the type of a Parquet column that is geometry, by the file's GeoParquet metadata or its own annotation. */
export function geometryTypes(keyValues: KeyValues): (name: string, logical?: LogicalType) => ChType | undefined {
  const columns = new Map(Object.entries(jsonIn(keyValues.get(GEO_KEY), geoSchema)?.columns ?? {}));
  return (name, logical) => {
    const annotated = logical?.type === 'GEOMETRY' || logical?.type === 'GEOGRAPHY' ? logical : undefined;
    const column = columns.get(name);
    if (column?.encoding !== 'WKB' && !annotated) return undefined;
    const crs = column ? column.crs : (jsonIn(annotated?.crs, z.unknown()) ?? annotated?.crs);
    return { kind: 'String', meaning: 'wkb', srid: sridOf(crs) };
  };
}

/** The GeoParquet metadata of a file with these columns, if any holds geometry. */
export function geoMetadata(columns: Column[]): string | undefined {
  const geometries = columns.filter(({ type }) => bareType(type).meaning === 'wkb');
  if (!geometries[0]) return undefined;
  const describe = ({ srid }: ChType): object => ({
    encoding: 'WKB',
    geometry_types: [],
    ...(srid !== DEFAULT_SRID && { crs: srid ? { id: { authority: 'EPSG', code: srid } } : null }),
  });
  return JSON.stringify({
    version: '1.1.0',
    primary_column: geometries[0].name,
    columns: Object.fromEntries(geometries.map(({ name, type }) => [name, describe(bareType(type))])),
  });
}
