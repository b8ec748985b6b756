import type { Advice } from './advice.ts';
import type { ChType } from './ch-type.ts';
import type { Column } from './column.ts';
import type { ErrorReport } from './errors.ts';
import type { PgColumn, PgType } from './pg-type.ts';
import type { UserType } from './user-type.ts';

export type Fit = 'exact' | 'may-not-fit' | 'loses-precision' | 'not-possible';

interface PlannedColumn {
  include: boolean;
  /** The column's name in the target. */
  name: string;
  nullable: boolean;
  fit: Fit;
  /** Why the fit is not exact, or why the type is not the documented default. */
  reason?: string;
  allowLoss: boolean;
}

export interface ImportColumn extends PlannedColumn {
  source: Column;
  /** Absent for a column that the existing table lacks or that no type can hold. */
  type?: PgType;
  match: 'new' | 'matched' | 'extra';
  /** True when Sluice chose the type, so that a late value may widen it. */
  inferred: boolean;
  /** The job adds it to the existing table. */
  added?: boolean;
  /** Set where its values go from server to server in the first one's own binary form, or as it prints them. */
  passes?: 'verbatim' | 'printed';
  /** Where it would travel as text, its values are taken to be spelled as the server prints them, and are sent in binary. */
  triesCommonForm?: boolean;
  /** The job could create the type that the column had, and does not. */
  lacksType?: boolean;
  /** Of a new column. */
  comment?: string;
  collation?: string;
  /** What the result says of the choice of its type. */
  notes?: Advice[];
}

/** A column that a job adds to an existing table or, if it has a type to change `from`, widens. */
export interface Alteration {
  column: string;
  type: PgType;
  from?: PgType;
  /** As SQL. A column that changes its type would lose it unless it is named again. */
  collation?: string;
}

export interface ImportPlan {
  columns: ImportColumn[];
  /** Of a new table, as it spells their columns. */
  key: string[];
  indexes: string[][];
  /** Columns of the existing table that the source lacks. They take their defaults. */
  missing: PgColumn[];
  /** Set for a job that may evolve its table. */
  alterations?: Alteration[];
  /** The types to create first, innermost first. */
  newTypes: UserType[];
  /** What stops the job as it stands. */
  problems: ErrorReport[];
}

export interface ExportColumn extends PlannedColumn {
  source: PgColumn;
  type: ChType;
}

export interface ExportPlan {
  columns: ExportColumn[];
  problems: ErrorReport[];
}
