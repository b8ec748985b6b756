/** Decides which rows go into which file of a folder: by their partition, and then by size. */

import { statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { type Block, estimateBytes, sliceRows } from '../../codec/block.ts';
import { Dictionary, FULL } from '../../codec/dictionary.ts';
import { valueSpeller } from '../../codec/preview.ts';
import { periodSpeller } from '../../codec/time/period.ts';
import { Zone } from '../../codec/time/zone.ts';
import { layoutOf, type Vector, widthOf } from '../../codec/vector.ts';
import { partitionKey } from '../../mapping/partition-keys.ts';
import { cached } from '../../model/cached.ts';
import type { ChType } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { HIVE_NULL } from '../../stores/location.ts';
import type { FolderRows, PartitionNamer } from './grouping.ts';
import type { DraftWriter, Output } from './output.ts';

const percent = (character: string): string =>
  Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&');

/** Percent-encodes whatever a file system, a URL or a wildcard would read a meaning into. */
export function safeName(text: string): string {
  return text.replace(/[^\p{L}\p{M}\p{N}_. +@-]|^[._]|[. ]$/gu, percent);
}

/** What is the same of two names that macOS or Windows takes for one. */
export function foldedName(name: string): string {
  return name.normalize('NFD').toUpperCase().toLowerCase();
}

/**
 * Spells folders so that no two are one where letter case or Unicode form is ignored. Of `city=Paris` and
 * `city=paris` the later becomes `city=%70aris`, which readers decode.
 */
function folderSpeller(existing: string[]): (folder: string) => string {
  const taken = new Map(existing.map((folder) => [foldedName(folder), folder]));
  const spell = (parent: string, name: string): string => {
    const first = cached(taken, foldedName(parent + name), () => parent + name).slice(parent.length);
    const letters = /%..|./gsu;
    const same = first.match(letters) ?? [];
    const parts = name.match(letters) ?? [];
    return parent + parts.map((part, at) => (part === same[at] || /^[%/]/.test(part) ? part : percent(part))).join('');
  };
  const spelled = new Map<string, string>();
  return (folder) => cached(spelled, folder, () => folder.split(/(?<=\/)/).reduce(spell, ''));
}

type ValueNamer = (vector: Vector, row: number) => string;

/** Knows a value again by its bytes, which is many times quicker than spelling it. */
function remembering(name: ValueNamer, type: ChType): ValueNamer {
  const width = widthOf(type);
  if (width === 0 && layoutOf(type).kind !== 'string') return name;
  const seen = new Dictionary({ entries: 1 << 12, bytes: 1 << 18 });
  const names: string[] = [];
  return (vector, row) => {
    if (vector.isNull(row)) return name(vector, row);
    const { view, starts, ends } = vector;
    const entry = width
      ? seen.entryOf(view, row * width, (row + 1) * width)
      : seen.entryOf(view, starts[row]!, ends[row]!);
    if (entry === FULL) return name(vector, row);
    names[entry] ??= name(vector, row);
    return names[entry];
  };
}

/** Undefined for an export without partitions. `existing` are the folders that are there already. */
export function folderNamer(
  columns: Column[],
  { target, layout }: Output,
  existing: string[],
): PartitionNamer | undefined {
  if (!target.partitionBy?.length) return undefined;
  const spellFolder = folderSpeller(existing);
  const zone = new Zone(layout.mapping?.timezone);
  // A lone level's name is the whole folder's, so it is remembered as it is spelled.
  const isOneLevel = target.partitionBy.length === 1;
  const levels = target.partitionBy.map((key) => {
    const { column, period, name } = partitionKey(columns, key);
    const spell = period ? periodSpeller(column.type, period, zone) : valueSpeller(column.type);
    const names = new Map<string | null, string>();
    const nameOf: ValueNamer = (vector, row) => {
      const value = spell(vector, row);
      return cached(names, value, () => `${safeName(name)}=${value === null ? HIVE_NULL : safeName(value)}/`);
    };
    const spelled: ValueNamer = isOneLevel ? (vector, row) => spellFolder(nameOf(vector, row)) : nameOf;
    return { index: columns.indexOf(column), nameOf: period ? spelled : remembering(spelled, column.type) };
  });
  return ({ vectors }, row) => {
    let folder = '';
    for (const { index, nameOf } of levels) folder += nameOf(vectors[index]!, row);
    return isOneLevel ? folder : spellFolder(folder);
  };
}

/** The share of the maximum that a file aims for. */
const AIM = 0.9;
/** A file's rows are kept up to this weight, so that it can be written again if it comes out too large. */
const KEPT_BYTES = 128 << 20;

export interface NextFile {
  folder: string;
  /** The export has no rows. */
  isEmpty: boolean;
  /** Must be over before the next file is asked for. */
  writeTo(path: string): ReturnType<DraftWriter['write']>;
}

/** Cuts a run of rows into files, where the folder changes and before a file outgrows its maximum. */
export async function* splitIntoFiles(
  pieces: AsyncIterator<FolderRows>,
  writer: DraftWriter,
  maxBytes = Number.POSITIVE_INFINITY,
): AsyncGenerator<NextFile> {
  const aim = maxBytes * AIM;
  const putBack: FolderRows[] = [];
  /** A file's size for each byte of weight, as the last one had it. */
  let ratio = 1;

  /** The folder of the next row. Undefined when there is none. */
  async function nextFolder(): Promise<string | undefined> {
    if (putBack.length === 0) {
      const next = await pieces.next();
      if (!next.done) putBack.push(next.value);
    }
    return putBack[0]?.folder;
  }

  async function write(folder: string, path: string): ReturnType<DraftWriter['write']> {
    const kept: FolderRows[] = [];
    let weight = 0;
    async function* blocks(): AsyncGenerator<Block> {
      let full = false;
      while (!full && (await nextFolder()) === folder) {
        let { block } = putBack.shift()!;
        if (Number.isFinite(aim)) {
          const fitting = Math.floor((block.rows * (aim / ratio - weight)) / estimateBytes(block));
          full = fitting < block.rows;
          if (full) {
            const count = Math.max(fitting, weight === 0 ? 1 : 0);
            if (count < block.rows) putBack.unshift({ folder, block: sliceRows(block, count, block.rows) });
            block = sliceRows(block, 0, count);
          }
          weight += estimateBytes(block);
          if (weight > KEPT_BYTES) kept.length = 0;
          else if (block.rows > 0) kept.push({ folder, block });
        }
        if (block.rows > 0) yield block;
        full ||= Number.isFinite(aim) && (statSync(path, { throwIfNoEntry: false })?.size ?? 0) >= aim;
      }
    }
    const written = await writer.write(path, blocks());
    if (weight > 0) ratio = written.bytes / weight;
    if (written.bytes <= maxBytes || written.rows <= 1 || weight > KEPT_BYTES) return written;
    putBack.unshift(...kept.splice(0));
    await rm(path);
    return write(folder, path);
  }

  // An export without rows still has one file, which tells its columns.
  do {
    const next = await nextFolder();
    const folder = next ?? '';
    yield { folder, isEmpty: next === undefined, writeTo: (path) => write(folder, path) };
  } while ((await nextFolder()) !== undefined);
}
