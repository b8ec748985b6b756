import type { Advice } from './advice.ts';
import type { ChType } from './ch-type.ts';
import type { OptionName } from './options.ts';
import type { PgOrigin } from './pg-origin.ts';
import type { PgType } from './pg-type.ts';

export type DateOrder = 'dmy' | 'mdy' | 'ymd';
export type DecimalMark = '.' | ',';

/** How a column of a text file is typed and spelled, as far as the values read so far show. */
export interface TextTyping {
  /** The narrowest PostgreSQL type that holds every value seen. */
  inferred: string;
  reason?: string;
  dateOrder?: DateOrder;
  decimalMark?: DecimalMark;
  /** Which of those two the values suggested. The user gave the others. */
  guessed?: ('dateOrder' | 'decimalMark')[];
  /** A choice that the values leave open. Such a column is inferred as text. */
  question?: { option: OptionName; answers: string[]; message: string; hint: Advice };
  /** Readings that may suit the column, for the window to offer beside any question. */
  offer?: { readings: string[]; message?: string };
  /** A reading has fixed the type, so no value widens it. */
  fixed?: true;
  /** The typing of such a column's cells as the file has them. */
  written?: TextTyping;
  /** The cells are JSON values, so that a string is never taken for a number or a document. */
  json?: boolean;
  /** What the values were like, as a set of `Trait` bits. The rest of the typing follows from it. */
  traits?: number;
}

/** A column of a source or of a file to write. */
export interface Column {
  name: string;
  /** The type of the column's vectors. In a text file that is `Nullable(String)`. */
  type: ChType;
  text?: TextTyping;
  /** The type that the user's `structure` gives the column. */
  declared?: ChType;
  /** The scale of its decimals follows the values, so that another run may find another. */
  measuredScale?: boolean;
  /** The values are numbers even if the type is String, as it is where each keeps its own digits. */
  numerals?: boolean;
  /** The type that the column has in the PostgreSQL table that it is copied from. */
  pgType?: PgType;
  /** Its own collation there, as SQL. */
  collation?: string;
  /** Set where that table's server can send the values verbatim, in the binary form of `pgType`. */
  sender?: { version: number; rawText: boolean };
  /** Of a block's column: its Strings are such values. */
  verbatim?: boolean;
  /** Read it through `currentOrigin`. */
  pgOrigin?: PgOrigin;
  /** Why the file's metadata or values call for something other than the documented default. */
  reason?: string;
}
