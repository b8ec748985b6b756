import type { RowEncoder } from '../../codec/encode/rows.ts';
import { withoutDomains } from '../../mapping/pg-types.ts';
import { qualifiedName, quoteLiteral, quoteName } from '../../mapping/sql-names.ts';
import { SluiceError } from '../../model/errors.ts';
import { hiddenName } from '../../postgres/hidden-tables.ts';
import type { CopyTarget } from './copy-batches.ts';
import type { Destination } from './destination.ts';
import type { Load } from './load.ts';

/** The stage's last column: the ledger's number of the row. */
export const NUMBER = '_sluice_row';
/** Types whose input function takes a time without an offset to be in the session's zone. */
const ZONED = /"name":"(timestamptz|timetz|tstzrange|tstzmultirange)"/;

export type StageColumn = Pick<
  RowEncoder['columns'][number],
  'name' | 'type' | 'travels' | 'cast' | 'guard' | 'allowLoss'
> & {
  /** The source's name for the column. */
  source: string;
  isNew: boolean;
  /** The column as it arrived, in SQL. */
  raw: string;
  /** The function that casts it in the job's time zone. Defaults and triggers keep the session's. */
  zonedCast?: string;
};

function schemaFor({ room, schema }: Destination): string {
  if (room.mayUseTemporary) return 'pg_temp';
  if (room.schemas.find(({ name }) => name === schema)?.mayCreate !== false) return schema;
  throw new SluiceError(
    'permission_denied',
    `This job needs a table to stage its rows, and the role lacks both TEMPORARY on the database and CREATE on the schema ${schema}.`,
    'Have one of the two granted. A plain append of common types needs neither.',
  );
}

/** A table that holds rows on their way to the target. It lives and dies within one transaction. */
export class Stage implements CopyTarget {
  readonly schema: string;
  readonly name = hiddenName();
  readonly sql: string;
  readonly fields: StageColumn[];
  readonly columns: CopyTarget['columns'];
  private readonly zone: string;

  constructor({ destination, spec }: Load, encoder: RowEncoder) {
    this.schema = schemaFor(destination);
    this.sql = qualifiedName(this);
    this.zone = spec.mapping?.timezone ?? 'UTC';
    this.fields = encoder.columns.map(({ name, type, travels, cast, guard, allowLoss, planned }, index) => {
      const isZoned = cast && ZONED.test(JSON.stringify(type));
      const zonedCast = isZoned ? qualifiedName({ schema: this.schema, name: `${this.name}_${index}` }) : undefined;
      return {
        name,
        type,
        travels,
        cast,
        guard,
        allowLoss,
        source: planned.source.name,
        isNew: planned.match === 'new',
        raw: quoteName(name),
        zonedCast,
      };
    });
    this.columns = [...this.fields, { name: NUMBER }];
  }

  /** Without domains, so that their constraints are met where a row can still be set aside. */
  create(): string[] {
    const columns = this.fields.map(({ raw, travels }) => `${raw} ${withoutDomains(travels).sql}`);
    const kind = this.schema === 'pg_temp' ? 'TEMPORARY' : 'UNLOGGED';
    // PostgreSQL reads a bare offset as POSIX does, with the opposite sign.
    const zone = `${/^[+-]/.test(this.zone) ? 'INTERVAL ' : ''}${quoteLiteral(this.zone)}`;
    const functions = this.fields
      .filter((field) => field.zonedCast)
      .map(
        ({ zonedCast, travels, type, cast }) =>
          `CREATE FUNCTION ${zonedCast}(${travels.sql}) RETURNS ${type.sql} LANGUAGE sql STABLE SET TIME ZONE ${zone} AS ${quoteLiteral(`SELECT ${cast!('$1')}`)}`,
      );
    return [`CREATE ${kind} TABLE ${this.sql} (${columns.join(', ')}, ${NUMBER} bigint) USING heap`, ...functions];
  }

  drop(): string[] {
    return [
      `DROP TABLE ${this.sql}`,
      ...this.fields.flatMap(({ zonedCast }) => (zonedCast ? [`DROP FUNCTION ${zonedCast}`] : [])),
    ];
  }

  /** A subquery of the rows that meet a condition, with the target's types. */
  rows(condition = 'true'): string {
    const values = this.fields.map(({ raw, cast, zonedCast }) =>
      cast ? `${zonedCast ? `${zonedCast}(${raw})` : cast(raw)} AS ${raw}` : raw,
    );
    return `(SELECT ${values.join(', ')}, ${NUMBER} FROM ${this.sql} WHERE ${condition})`;
  }

  /** `numbers` is a list or a query. */
  remove(numbers: string): string {
    return `DELETE FROM ${this.sql} WHERE ${NUMBER} IN (${numbers})`;
  }
}
