import type { Source } from '../../formats/source.ts';
import { type FormatTraits, traitsOf } from '../../mapping/export/format-traits.ts';
import { type Measure, probesOf } from '../../mapping/export/measure.ts';
import { type ExportRequest, planExport, type RoutedColumn } from '../../mapping/export/plan.ts';
import { routeOf } from '../../mapping/export/route.ts';
import { chFamily, holdsBytes, pgFamily } from '../../mapping/families.ts';
import { TEXT } from '../../mapping/pg-types.ts';
import { planImport } from '../../mapping/plan-import.ts';
import type { Column } from '../../model/column.ts';
import type { ImportColumn } from '../../model/plan.ts';
import { numericGauge } from './conversion.ts';
import { type FileRequest, planOrThrow } from './measuring.ts';

/** A column of a source that is not PostgreSQL, on its way to a file. */
export interface FileColumn {
  /** How it would go into a table, and how it would come out. */
  from: ImportColumn;
  to: RoutedColumn;
  /** Whether vectors of the description's own type go to the file as they are. */
  asItIs: boolean;
}

const NO_SERVER = { version: 170_000, encoding: 'UTF8', types: [], accessMethods: [] };

function asTable(columns: Column[]): ImportColumn[] {
  return planImport({ source: { columns, named: true }, target: { kind: 'table', table: 'file' }, server: NO_SERVER })
    .columns;
}

function requestFor(table: ImportColumn[], request: FileRequest): ExportRequest {
  const columns = table.map(({ source: { name }, type = TEXT, nullable }) => ({
    name,
    type,
    nullable,
    hasDefault: false,
  }));
  return { ...request, columns };
}

function holds(traits: FormatTraits, { type, text, declared }: Column): boolean {
  const family = chFamily(type);
  if (text || declared) return false;
  if (family === 'date' || family === 'timestamp')
    return traits.calendar === 'finite' || traits.calendar === 'infinite';
  return family === 'time' ? traits.times : family === 'uuid' ? traits.uuids : traits.binary || !holdsBytes(type);
}

/** Reads the source once more if a `numeric` needs a scale. */
async function measure(source: Source, wanted: (ImportColumn | undefined)[], request: FileRequest): Promise<Measure[]> {
  const measured = wanted.map((): Measure => ({ parts: [] }));
  const gauges = await Promise.all(
    wanted.flatMap((column, index) => (column ? numericGauge(column, request.mapping ?? {}, measured[index]!) : [])),
  );
  const columns = wanted.flatMap((column) => column?.source.name ?? []);
  if (gauges.length > 0) for await (const block of source.blocks({ columns })) for (const gauge of gauges) gauge(block);
  return measured;
}

/** Typed columns keep their types. Text gets the type that its values show, and a user's choice overrides both. */
export async function planFile(source: Source, request: FileRequest): Promise<FileColumn[]> {
  const { columns } = source.description;
  const traits = traitsOf(request.format);
  const first = planExport(requestFor(asTable(columns), request)).columns;
  const asItIs = columns.map((column, index) => first[index]!.inferred && holds(traits, column));

  // There is no server to cast, so such a column is read as the type that it is to have.
  const table = asTable(
    columns.map((column, index) => {
      const { route, type } = first[index]!;
      return asItIs[index] || (route && !route.select) ? column : { ...column, declared: type };
    }),
  );
  const open = table.map((column, index) => {
    const { include, inferred } = first[index]!;
    const numeric = include && inferred && !asItIs[index] && column.type && pgFamily(column.type) === 'numeric';
    return numeric && probesOf('', column.type!, traits, { parts: [] }).length > 0 ? column : undefined;
  });
  const plan = planOrThrow({ ...requestFor(table, request), measured: await measure(source, open, request) });
  return plan
    .flatMap((planned, index) => {
      const { type } = columns[index]!;
      const to = asItIs[index] ? { ...planned, type, route: routeOf(planned.source.type, type, traits) } : planned;
      return planned.include ? [{ from: table[index]!, to, asItIs: asItIs[index]! }] : [];
    })
    .sort((a, b) => a.to.position - b.to.position);
}
