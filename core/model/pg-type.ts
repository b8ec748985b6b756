/** PostgreSQL types and tables as plain data, as the catalog describes them. */

import type { UserType } from './user-type.ts';

export type PgType = {
  /** The type as DDL spells it, quoted and with its modifiers: `numeric(10,2)`, `shop."Status"[]`. */
  sql: string;
  /** Zero for a type that the job has yet to create. */
  oid: number;
} & (
  | {
      kind: 'base';
      /** `pg_type.typname`: `int4`, `timestamptz`, `int4range`, `geometry`. */
      name: string;
      /** Digits of a `numeric`, or fractional digits of a time, timestamp or interval. */
      precision?: number;
      scale?: number;
      /** Of `varchar`, `bpchar`, `bit` and `varbit`. */
      length?: number;
      /** Of a range or a multirange that only the catalog knows: the type of its bounds. */
      subtype?: PgType;
    }
  | { kind: 'array'; element: PgType /** As declared; PostgreSQL does not enforce it. */; dimensions: number }
  | { kind: 'enum'; labels: string[] }
  | { kind: 'domain'; base: PgType }
  | { kind: 'composite'; fields: { name: string; type: PgType }[] }
);

export type PgBaseType = Extract<PgType, { kind: 'base' }>;

export interface PgColumn {
  name: string;
  type: PgType;
  nullable: boolean;
  hasDefault: boolean;
  identity?: 'always' | 'default';
  generated?: boolean;
  comment?: string;
  /** As SQL, unless it is the one that the type has anyway. */
  collation?: string;
}

export interface PgRelation {
  oid: number;
  schema: string;
  name: string;
  kind: 'table' | 'partitioned' | 'view' | 'materialized' | 'foreign';
  columns: PgColumn[];
  primaryKey: string[];
  /** The sets of columns that an upsert can match on, the primary key first. */
  uniqueKeys: string[][];
  /** Absent where the statistics are missing or stale. */
  estimatedRows?: number;
  bytes?: number;
}

/** A unique index by which a key does not name one row of the whole table. */
export interface OtherUniqueIndex {
  name: string;
  columns: string[];
  /** Words that follow its name, such as `is on an expression, lower(email)`. */
  drawback: string;
}

/** What planning needs to know about a server. */
export interface ServerFacts {
  /** `server_version_num`. */
  version: number;
  /** `server_encoding`. */
  encoding: string;
  /** The enums, composites, domains, ranges and extension types that a column may name. */
  types: PgType[];
  /** The definitions of the enums, domains and composites among them. */
  userTypes?: UserType[];
  accessMethods: string[];
  /** Those that a column may have, as SQL. A job asks for them only if a column of its source has one. */
  collations?: string[];
  settings?: InputSettings;
}

/** Stands in where no database is named, or while it is still answering. */
export const USUAL_SERVER: ServerFacts = { version: 170_000, encoding: 'UTF8', types: [], accessMethods: [] };

/** The settings of a session by which its input functions read text. */
export interface InputSettings {
  /** How `lc_monetary` prints one and a half, such as `$1.50` or `1,50 €`. */
  moneyExample: string;
  /** The digits after the point that `money` keeps. */
  moneyScale: number;
  intervalStyle: string;
  arrayNulls: boolean;
  timeZone: string;
}

export const USUAL_SETTINGS: InputSettings = {
  moneyExample: '$1.50',
  moneyScale: 2,
  intervalStyle: 'postgres',
  arrayNulls: true,
  timeZone: 'UTC',
};
