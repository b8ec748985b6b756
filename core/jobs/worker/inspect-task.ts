import type { EngineContext } from '../../engine/engine.ts';
import { planImport } from '../../mapping/plan-import.ts';
import type { PreviewRows, SourceDescription } from '../../model/inspection.ts';
import type { MappingSpec } from '../../model/mapping-spec.ts';
import { type PgRelation, type ServerFacts, USUAL_SERVER } from '../../model/pg-type.ts';
import type { ImportPlan } from '../../model/plan.ts';
import type { SourceSpec } from '../../model/source-spec.ts';
import type { TableTarget } from '../../model/table-target.ts';
import { withSource } from '../../transfer/open-source.ts';
import { firstRows } from './source-tasks.ts';

interface Request {
  source: SourceSpec;
  mapping?: MappingSpec;
  /** A table to plan against. Without it the plan is for a new table on a plain server. */
  target?: TableTarget;
  rows: number;
}

export interface Inspection {
  description: SourceDescription;
  /** True when the types rest on the first rows. */
  sampled: boolean;
  plan: ImportPlan;
  rows: PreviewRows;
}

async function lookUpTarget(
  { db, table }: TableTarget,
  context: EngineContext,
): Promise<{ server: ServerFacts; existing?: PgRelation }> {
  const { facts, relation } = await import('./database-tasks.ts');
  return { server: await facts({ db }, context), existing: (await relation({ db, table }, context)) ?? undefined };
}

export function inspect({ source, mapping = {}, target, rows }: Request, context: EngineContext): Promise<Inspection> {
  return withSource(
    source,
    context,
    async (opening) => {
      const found = target ? await lookUpTarget(target, context) : { server: USUAL_SERVER };
      const opened = await opening;
      const { description } = opened;
      const mode = found.existing ? 'append' : 'create';
      const plan = planImport({
        source: description,
        target: { kind: 'table', table: 'new', ...target, mode },
        mapping,
        ...found,
      });
      return { description, sampled: opened.survey !== undefined, plan, rows: await firstRows(opened, rows) };
    },
    { mapping, glance: true },
  );
}
