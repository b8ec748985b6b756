import { planConversion, type TargetLayout } from '../../core/mapping/conversion.ts';
import { type ExportRequest, planExport } from '../../core/mapping/export/plan.ts';
import { chTypeChoices } from '../../core/mapping/export/types.ts';
import { documentedChType } from '../../core/mapping/pg-to-ch.ts';
import { parsePgType } from '../../core/mapping/pg-types.ts';
import { conversionFit, reviewExport } from '../../core/mapping/review.ts';
import { bareType, type ChType, isNullable } from '../../core/model/ch-type.ts';
import { parseChType, spellChoice } from '../../core/model/ch-type-text.ts';
import type { SourceDescription } from '../../core/model/inspection.ts';
import { shortChType, shortPgType } from '../text/types.ts';
import type { Contents } from '../workspace/use-contents.ts';
import type { Mapping, MappingRow } from './mapping.ts';

const parse = (text: string): string => spellChoice(parseChType(text));

export function exportMapping(request: ExportRequest): Mapping {
  const { columns, problems } = planExport(request);
  return {
    problems,
    rows: columns.map((column, index) => ({
      ...reviewExport(column),
      index,
      sourceType: shortPgType(column.source.type.sql),
    })),
    namesUnder: (mapping) => planExport({ ...request, mapping }).columns.map(({ name }) => name),
    structureType: ({ index }) => columns[index]!.type,
    types: {
      choices: ({ index }) => chTypeChoices(columns[index]!.source, request.format),
      parse,
      fromStructure: spellChoice,
    },
  };
}

const isString = (type: ChType): boolean => bareType(type).kind === 'String';

const SIZED = 'This holds the first rows. The job measures them all, and takes more digits if a value needs them.';

/** With no PostgreSQL table at either end, a column keeps its type unless the user asks for another. */
export function conversionMapping(
  source: SourceDescription,
  { headings, fileTypes }: Contents,
  layout: Omit<TargetLayout, 'format'>,
): Mapping {
  const { columns, problems } = planConversion(source, layout);
  const usual = source.columns.map(
    ({ type, declared, text }, index) =>
      fileTypes?.[index] ?? declared ?? (text ? documentedChType(parsePgType(text.inferred)) : type),
  );
  const existing = layout.table?.existing;
  const rows = columns.map(({ source: from, include, name, nullable, allowLoss, asked, target }, index): MappingRow => {
    const type = shortChType(asked ?? usual[index]!);
    const usualType = shortChType(usual[index]!);
    const isSized = !asked && from.text?.inferred === 'numeric' && !from.declared;
    return {
      ...{ index, include, name, allowLoss, type },
      source: from.name,
      sourceType: headings[index]!.type,
      nullable: nullable ?? isNullable(asked ?? from.declared ?? from.type),
      key: layout.table?.key?.includes(name) ?? false,
      reason: isSized ? SIZED : undefined,
      ...conversionFit(type, usualType, from),
      ...(existing && !target && { type: undefined, extra: true, fit: 'not-possible' }),
    };
  });
  const structureType = ({ index }: MappingRow): ChType => columns[index]!.asked ?? usual[index]!;
  if (existing)
    return {
      rows,
      problems,
      structureType,
      existing: { columns: existing.columns.map(({ name }) => name), missing: [] },
    };
  return {
    rows,
    problems,
    structureType,
    key: layout.table?.key,
    namesUnder: (mapping) => planConversion(source, { ...layout, mapping }).columns.map(({ name }) => name),
    types: {
      choices: ({ index }) =>
        [...new Set([spellChoice(usual[index]!), 'String', ...(isString(usual[index]!) ? ['BLOB'] : [])])].map(
          (type, place) => ({
            type,
            group: place === 0 ? 'default' : 'other',
          }),
        ),
      parse,
      fromStructure: spellChoice,
    },
  };
}
