import { exportChoices } from '../../core/mapping/export/choices.ts';
import { type ExportRequest, planExport } from '../../core/mapping/export/plan.ts';
import { bareType, isNullable } from '../../core/model/ch-type.ts';
import { printChType } from '../../core/model/ch-type-printer.ts';
import type { Column } from '../../core/model/column.ts';
import type { MappingSpec } from '../../core/model/mapping-spec.ts';
import { shortPgType } from '../text/types.ts';
import type { Contents } from '../workspace/use-contents.ts';
import type { Mapping, MappingRow } from './mapping.ts';

export function exportMapping(request: ExportRequest): Mapping {
  const { columns, problems } = planExport(request);
  return {
    problems,
    rows: columns.map(({ source, type, include, name, nullable, fit, reason, allowLoss }, index) => ({
      ...{ index, include, name, nullable, fit, reason, allowLoss },
      source: source.name,
      sourceType: shortPgType(source.type.sql),
      type: printChType(bareType(type)),
      key: false,
    })),
    structureType: ({ index }) => columns[index]!.type,
    types: {
      choices: ({ index }) => exportChoices(columns[index]!.source, request.format),
      fromStructure: (type) => printChType(bareType(type)),
    },
  };
}

/** With no PostgreSQL table at either end, columns keep their types and can only be renamed or left out. */
export function conversionMapping(columns: Column[], { headings }: Contents, mapping: MappingSpec = {}): Mapping {
  const choices = new Map(mapping.columns?.map((choice) => [choice.source, choice]));
  const rows = columns.map(({ name, type }, index): MappingRow => {
    const choice = choices.get(name);
    return {
      index,
      source: name,
      sourceType: headings[index]!.type,
      include: choice?.include ?? true,
      name: choice?.name ?? name,
      type: headings[index]!.type,
      nullable: isNullable(type),
      key: false,
      fit: 'exact',
      allowLoss: false,
    };
  });
  return { rows, problems: [], structureType: ({ index }) => columns[index]!.type };
}
