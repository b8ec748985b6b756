import type { Block } from '../codec/block.ts';
import type { EngineContext } from '../engine/engine.ts';
import type { SourceDescription } from '../model/inspection.ts';
import type { FileSource } from '../model/source-spec.ts';
import type { StoredFile } from '../stores/store.ts';

export interface ReadOptions {
  /** The columns that are needed. A source may give others too. */
  columns?: string[];
  /** How many rows are needed. A source may give more. */
  limit?: number;
}

/** Rows that can be read any number of times: one file, many files, a query or a table. */
export interface Source {
  description: SourceDescription;
  /**
   * Each block names its own columns. They may be fewer than the description's or of narrower types
   * (files differ), or more (a JSON key that the sample lacked).
   */
  blocks(options?: ReadOptions): AsyncIterable<Block>;
  /** Set when the description rests on a sample: reads everything and gives the source as it really is. */
  survey?(): Promise<Source>;
  close?(): Promise<void>;
}

export interface FileRequest {
  file: StoredFile;
  /** A name from the format catalogue. */
  format: string;
  /** Resolved: never `auto`. */
  compression: string;
  spec: FileSource;
}

/** Opens one file of a format. */
export type FileReader = (request: FileRequest, context: EngineContext) => Promise<Source>;
