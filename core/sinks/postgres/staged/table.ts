import { ByteSink } from '../../../codec/byte-sink.ts';
import type { ColumnEncoder } from '../../../codec/column-encoder.ts';
import { qualifiedName, quoteLiteral, quoteName } from '../../../mapping/names.ts';
import { withoutDomains } from '../../../mapping/pg-types.ts';
import { SluiceError } from '../../../model/errors.ts';
import { hiddenName } from '../../../postgres/hidden-tables.ts';
import type { Session } from '../../../postgres/session.ts';
import { withSetting } from '../../../postgres/transaction.ts';
import type { AbsentValues } from '../absent-values.ts';
import type { LoadPlan } from '../plan.ts';
import type { RowFault, RowOrigins } from '../row-origins.ts';
import type { CopyBatch, CopyTarget, EncodedRows } from '../rows.ts';
import type { TargetTable } from '../target-table.ts';

/** The column that holds the row's number, as `RowOrigins` counts them. */
export const ROW_NUMBER = '_sluice_row';
const ROW_NUMBER_FIELD_BYTES = 12;
/** The column that marks the values that the row lacks. */
const ABSENT = '_sluice_absent';
/** A table holds 1,600 columns. Those past this many share one, of a record type, to leave room for the two above. */
const MOST_PLAIN = 1597;
const PACKED = '_sluice_rest';
/** A sample of 3,000 rows shows how many there are and how their keys are ordered, which is what chooses a join. */
const STATISTICS_TARGET = '10';
/** Types whose input depends on the session: a time without an offset on its zone, an array in a record on `array_nulls`. */
const SENSITIVE = /"name":"(timestamptz|timetz|tstzrange|tstzmultirange)"|"kind":"composite"/;

export type StagedColumn = Pick<ColumnEncoder, 'name' | 'type' | 'travels' | 'cast' | 'guard' | 'allowLoss'> & {
  /** The source's name for the column. */
  source: string;
  isNew: boolean;
  /** The column as it arrived, in SQL. */
  raw: string;
  /** The same, as the target of an assignment. */
  assignable: string;
  /** The function that casts it under the job's settings. Defaults and triggers keep the session's. */
  castFunction?: string;
};

/** Staged rows with one kind of fault: how many there are, and the first few. */
export interface StagedFaults {
  count: number;
  examples: RowFault[];
}

export function mayStage({ limits, schema }: TargetTable): boolean {
  return limits.mayUseTemporary || limits.schemas.find(({ name }) => name === schema)?.mayCreate !== false;
}

function schemaFor(table: TargetTable): string {
  const { limits, schema } = table;
  if (limits.mayUseTemporary) return 'pg_temp';
  if (mayStage(table)) return schema;
  throw new SluiceError(
    'permission_denied',
    `This job needs a table to stage its rows, and the role lacks both TEMPORARY on the database and CREATE on the schema ${schema}.`,
    'Have one of the two granted. A plain append of common types needs neither.',
  );
}

/** A table that holds rows on their way to the target. It is made and dropped within one transaction. */
export class StagingTable implements CopyTarget {
  readonly schema: string;
  readonly name = hiddenName();
  /** The table that has the rows now. */
  sql: string;
  readonly fields: StagedColumn[];
  readonly columns: { name: string; source?: string }[];
  readonly asEncoded: string;
  readonly origins: RowOrigins;
  /** For an upsert, a second table like the first, for the rows that would change something. */
  private readonly changed: string;
  /** For an upsert, a table of the numbers of the rows whose key was found. */
  readonly matched: string;
  /** Where one row of each key is kept, a table of the numbers of the others, each with the one that it stands `behind`. */
  readonly duplicates: string;
  /** SQL that holds for the rows that are not listed there. */
  readonly isKept: string;
  /** For a mirror, a table of the places of the target's rows that the source lacks. */
  readonly missing: string;
  readonly absent: AbsentValues | undefined;
  private readonly zone: string;
  /** As SQL, by column, where it is not the database's. */
  readonly collations: Map<string, string>;
  private readonly packed: StagedColumn[];
  private readonly recordType: string;
  /** The columns of the tables beside this one that this job needs. */
  private readonly sideTables = new Map<string, string>();

  constructor({ table, mapping, target }: LoadPlan, { encoder, origins, absent }: EncodedRows) {
    this.schema = schemaFor(table);
    this.sql = qualifiedName(this);
    this.zone = mapping?.timezone ?? 'UTC';
    this.absent = absent;
    this.origins = origins;
    this.collations = new Map(table.existing?.collations);
    this.fields = encoder.columns.map((column, index) => {
      const { name, type, cast, planned } = column;
      const isSensitive = cast && SENSITIVE.test(JSON.stringify(type));
      const quoted = quoteName(name);
      return {
        ...column,
        source: planned.source.name,
        isNew: planned.match === 'new',
        raw: index < MOST_PLAIN ? quoted : `(${PACKED}).${quoted}`,
        assignable: index < MOST_PLAIN ? quoted : `${PACKED}.${quoted}`,
        castFunction: isSensitive ? this.nameFor(index) : undefined,
      };
    });
    this.packed = this.fields.slice(MOST_PLAIN);
    this.recordType = this.nameFor('rest');
    this.columns = [...this.fields.slice(0, MOST_PLAIN), ...this.ownColumns()];
    this.asEncoded = `(SELECT ${this.fields.map(({ raw }) => raw).join(', ')} FROM ${this.sql}) arrived`;
    this.changed = this.nameFor('changed');
    this.matched = this.nameFor('matched');
    this.duplicates = this.nameFor('duplicates');
    this.isKept = target.keepDuplicate
      ? `NOT EXISTS (SELECT FROM (SELECT ${ROW_NUMBER} AS listed FROM ${this.duplicates}) duplicates WHERE listed = ${ROW_NUMBER})`
      : 'true';
    this.missing = this.nameFor('missing');
    if (target.deleteMissing) this.sideTables.set(this.missing, '_sluice_table oid, _sluice_place tid');
    if (target.mode === 'upsert') {
      this.sideTables.set(this.changed, `LIKE ${this.sql}`);
      this.sideTables.set(this.matched, `${ROW_NUMBER} bigint`);
    }
    if (target.keepDuplicate) this.sideTables.set(this.duplicates, `${ROW_NUMBER} bigint, behind bigint`);
  }

  get isTemporary(): boolean {
    return this.schema === 'pg_temp';
  }

  /** A name, as SQL, for something else that lives as long as this table. */
  nameFor(suffix: string | number): string {
    return qualifiedName({ schema: this.schema, name: `${this.name}_${suffix}` });
  }

  /** Without domains, so that their constraints are met where a row can still be set aside. */
  create(): string[] {
    const define = ({ name, travels }: StagedColumn): string => `${quoteName(name)} ${withoutDomains(travels).sql}`;
    const columns = [
      ...this.fields.slice(0, MOST_PLAIN).map(define),
      ...this.ownColumns().map(({ name, type }) => `${name} ${type}`),
    ];
    const kind = this.isTemporary ? 'TEMPORARY' : 'UNLOGGED';
    // PostgreSQL reads a bare offset as POSIX does, with the opposite sign.
    const zone = `${/^[+-]/.test(this.zone) ? 'INTERVAL ' : ''}${quoteLiteral(this.zone)}`;
    const functions = this.fields
      .filter((field) => field.castFunction)
      .map(
        ({ castFunction, travels, type, cast }) =>
          `CREATE FUNCTION ${castFunction}(${travels.sql}) RETURNS ${type.sql} LANGUAGE sql STABLE SET TIME ZONE ${zone} SET array_nulls = on AS ${quoteLiteral(`SELECT ${cast!('$1')}`)}`,
      );
    const tables = [[this.sql, columns.join(', ')], ...this.sideTables];
    return [
      ...(this.packed.length > 0 ? [`CREATE TYPE ${this.recordType} AS (${this.packed.map(define).join(', ')})`] : []),
      ...tables.map(([table, definition]) => `CREATE ${kind} TABLE ${table} (${definition}) USING heap`),
      ...functions,
    ];
  }

  /** For work that takes the rows a range at a time. */
  index(): string[] {
    return [
      ...[this.sql, ...[this.matched, this.duplicates].filter((table) => this.sideTables.has(table))].flatMap(
        (table) => [`CREATE INDEX ON ${table} (${ROW_NUMBER})`, `ANALYZE ${table} (${ROW_NUMBER})`],
      ),
      ...(this.sideTables.has(this.duplicates) ? [`CREATE INDEX ON ${this.duplicates} (behind)`] : []),
    ];
  }

  analyze(names: string[]): string[] {
    const plain = this.columns.filter(({ name }) => names.includes(name)).map(({ name }) => quoteName(name));
    if (plain.length === 0) return [];
    return withSetting('default_statistics_target', STATISTICS_TARGET, [`ANALYZE ${this.sql} (${plain.join(', ')})`]);
  }

  drop(): string[] {
    return [
      `DROP TABLE ${[qualifiedName(this), ...this.sideTables.keys()].join(', ')}`,
      ...(this.packed.length > 0 ? [`DROP TYPE ${this.recordType}`] : []),
      ...this.fields.flatMap(({ castFunction }) => (castFunction ? [`DROP FUNCTION ${castFunction}`] : [])),
    ];
  }

  reshape(batch: CopyBatch): Buffer {
    const packed = this.packed.map(({ travels }) => withoutDomains(travels).oid);
    const marks = this.absent?.width ?? 0;
    if (packed.length === 0 && marks === 0) return batch.bytes;
    return reshapeRows(batch, { plain: this.fields.length - packed.length, packed, marks });
  }

  /** Once the table is filled: SQL that holds for the rows that lack the column's value, if any do. */
  lacks(name: string): string | undefined {
    const { absent } = this;
    return absent?.seen.has(name) ? `(get_bit(${ABSENT}, ${absent.names.indexOf(name)}) = 1)` : undefined;
  }

  /** A subquery of the rows that meet a condition, with the target's types and collations. */
  rows(condition = 'true'): string {
    return `(SELECT ${this.values()}, ${ROW_NUMBER}${this.absent ? `, ${ABSENT}` : ''} FROM ${this.sql} WHERE ${condition})`;
  }

  /**
   * Goes on with only the rows, each as `source`, that meet one of some conditions, which must exclude each other. Gives
   * their number. Copying the few that stay costs far less than finding the many again to delete them.
   */
  async narrow(session: Session, conditions: string[], key: string[]): Promise<number> {
    const rows = `${this.sql} staged, LATERAL (SELECT ${this.values()}) source`;
    const copies = await session.script(
      conditions.map((condition) => `INSERT INTO ${this.changed} SELECT staged.* FROM ${rows} WHERE ${condition}`),
    );
    this.sql = this.changed;
    await session.script(this.analyze(key));
    return copies.reduce((sum, { count }) => sum + count, 0);
  }

  /** Call it once `narrow` may have been rolled back. */
  rewind(): void {
    this.sql = qualifiedName(this);
  }

  /** `numbers` is a list or a query. */
  remove(numbers: string): string {
    return `DELETE FROM ${this.sql} WHERE ${ROW_NUMBER} IN (${numbers})`;
  }

  private values(): string {
    const values = this.fields.map((field) => {
      const collation = this.collations.get(field.name);
      return `(${this.converted(field)})${collation ? ` COLLATE ${collation}` : ''} AS ${quoteName(field.name)}`;
    });
    return values.join(', ');
  }

  private ownColumns(): { name: string; type: string }[] {
    return [
      ...(this.packed.length > 0 ? [{ name: PACKED, type: this.recordType }] : []),
      { name: ROW_NUMBER, type: 'bigint' },
      ...(this.absent ? [{ name: ABSENT, type: 'bytea' }] : []),
    ];
  }

  private converted({ name, raw, cast, castFunction }: StagedColumn): string {
    if (!cast) return raw;
    const value = castFunction ? `${castFunction}(${raw})` : cast(raw);
    const lacks = this.lacks(name);
    // A domain may refuse the NULL that stands in for an absent value.
    return lacks ? `CASE WHEN NOT ${lacks} THEN ${value} END` : value;
  }
}

/** How a staged row differs from an encoded one, which is the columns and then the row's number. */
interface RowShape {
  /** How many columns stay fields of their own. */
  plain: number;
  /** The OIDs of the types of the rest, which become one record. */
  packed: number[];
  /** The bytes of a row's marks of absence, which become the last field. */
  marks: number;
}

/** Rewrites binary COPY rows. A record is a count of fields, then each field with its type's OID before it. */
function reshapeRows({ bytes, omitted, absent }: CopyBatch, { plain, packed, marks }: RowShape): Buffer {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const out = new ByteSink(bytes.length * 2);
  const fieldEnd = (at: number): number => at + 4 + Math.max(view.getInt32(at), 0);
  const fields = plain + Math.sign(packed.length) + 1 + Math.sign(marks);
  for (let at = 0, row = 0, skipped = 0; at < bytes.length; row++) {
    for (; omitted[skipped] === row; skipped++) row++;
    out.byte(fields >> 8);
    out.byte(fields & 0xff);
    const start = at + 2;
    at = start;
    for (let field = 0; field < plain; field++) at = fieldEnd(at);
    out.copy(view, start, at);
    if (packed.length > 0) {
      const lengthAt = out.offset;
      out.int32(0);
      out.int32(packed.length);
      for (const oid of packed) {
        out.int32(oid);
        out.copy(view, at, fieldEnd(at));
        at = fieldEnd(at);
      }
      out.view.setInt32(lengthAt, out.offset - lengthAt - 4);
    }
    out.copy(view, at, at + ROW_NUMBER_FIELD_BYTES);
    at += ROW_NUMBER_FIELD_BYTES;
    if (marks === 0) continue;
    out.int32(marks);
    for (let byte = row * marks, end = byte + marks; byte < end; byte++) out.byte(absent![byte]!);
  }
  return out.bytes.subarray(0, out.offset);
}
