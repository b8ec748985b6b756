import type { Block } from '../../codec/block.ts';
import type { EngineContext } from '../../engine/engine.ts';
import { firstRows } from '../../formats/first-rows.ts';
import { type ReadOptions, readFor, type Source } from '../../formats/source.ts';
import { planImport } from '../../mapping/import/plan.ts';
import { importKinds } from '../../mapping/target-kinds.ts';
import type { ChType } from '../../model/ch-type.ts';
import { counted } from '../../model/counted.ts';
import type { ErrorReport } from '../../model/errors.ts';
import type { Explanation, PreviewRows, ReadingTrial, SourceDescription } from '../../model/inspection.ts';
import type { MappingSpec, SourceSpec, TableTarget } from '../../model/job-spec.ts';
import { type PgRelation, type ServerFacts, USUAL_SERVER } from '../../model/pg-type.ts';
import type { ImportPlan } from '../../model/plan.ts';
import type { Profile } from '../../model/view.ts';
import { tableOpener, withSource } from '../../sources/open.ts';
import type { ReadingRequest } from '../../views/viewed-source.ts';

/** Types that rest on a sample will do for a look. */
const SAMPLED = { sampled: true };

/** Lends the source as the job would read it, as far as its first rows tell. */
function withSample<T>(
  { source, pgTypes, delivered, kinds }: ReadingRequest,
  context: EngineContext,
  use: (source: Source) => Promise<T>,
): Promise<T> {
  const read = async (opening: Promise<Source>): Promise<T> => use(await readFor(await opening, () => new Map(kinds)));
  return withSource(source, context, read, { ...SAMPLED, pgTypes, delivered });
}

export function preview(
  request: ReadingRequest & { rows: number },
  context: EngineContext,
): Promise<{ description: SourceDescription; rows: PreviewRows }> {
  return withSample(request, context, async (source) => ({
    description: source.description,
    rows: await firstRows(source, request.rows),
  }));
}

export async function explanation({ source }: { source: SourceSpec }, context: EngineContext): Promise<Explanation> {
  return (await import('../../sources/query/explain.ts')).explain(source, tableOpener(context, SAMPLED), context);
}

export async function readingTrials(
  request: { source: SourceSpec; column: string; lists: string[][] },
  context: EngineContext,
): Promise<ReadingTrial[]> {
  const { tryReadings } = await import('../../formats/readings/source.ts');
  return withSample(request, context, (source) => tryReadings(source, request.column, request.lists));
}

const SAMPLE_ROWS = 1000;

function sampleOf(source: Source): Source {
  async function* blocks(options?: ReadOptions): AsyncGenerator<Block> {
    let rows = 0;
    for await (const block of source.blocks({ ...options, limit: SAMPLE_ROWS })) {
      yield block;
      rows += block.rows;
      if (rows >= SAMPLE_ROWS) return;
    }
  }
  return { description: source.description, blocks };
}

/** The type that each of the source's columns would get in a file of this format, as far as its first rows tell. */
export async function fileTypes(
  request: ReadingRequest & { format: string; tightDecimals?: boolean },
  context: EngineContext,
): Promise<ChType[]> {
  const { convertSource } = await import('../../sinks/converted-source.ts');
  return withSample(request, context, async (source) =>
    (await convertSource(sampleOf(source), request, context)).description.columns.map(({ type }) => type),
  );
}

interface InspectRequest {
  source: SourceSpec;
  mapping?: MappingSpec;
  /** A table to plan against. Without it the plan is for a new table on a plain server. */
  target?: TableTarget;
  rows: number;
  profile?: boolean;
}

export interface Inspection {
  description: SourceDescription;
  /** True when the types rest on the first rows. */
  sampled: boolean;
  plan: ImportPlan;
  rows: PreviewRows;
  profile?: Profile;
}

async function lookUpTarget(
  { db, table }: TableTarget,
  context: EngineContext,
): Promise<{ server: ServerFacts; existing?: PgRelation }> {
  const { facts, relation } = await import('./database-tasks.ts');
  return { server: await facts({ db }, context), existing: await relation({ db, table }, context) };
}

function malformedProblem({ count, first }: NonNullable<SourceDescription['malformed']>): ErrorReport {
  const rows = counted(count, 'row');
  return { ...first, message: `${rows} cannot be read, and would stop an import. ${first.message}` };
}

function inspectSample(
  { source, mapping = {}, target, rows }: InspectRequest,
  context: EngineContext,
): Promise<Inspection> {
  return withSource(
    source,
    context,
    async (opening) => {
      const found = target ? await lookUpTarget(target, context) : { server: USUAL_SERVER };
      const mode = found.existing ? 'append' : 'create';
      const planOf = (description: SourceDescription): ImportPlan =>
        planImport({
          source: description,
          target: { kind: 'table', table: 'new', ...target, mode },
          mapping,
          ...found,
        });
      const opened = await readFor(await opening, (description) => importKinds(planOf(description)));
      const { description } = opened;
      const plan = planOf(description);
      if (description.malformed) plan.problems.push(malformedProblem(description.malformed));
      return { description, sampled: opened.survey !== undefined, plan, rows: await firstRows(opened, rows) };
    },
    { mapping, sampled: true, pgTypes: target !== undefined },
  );
}

/** The profile is part of the same task, since a pipe gives its bytes to only one. */
export async function inspect(request: InspectRequest, context: EngineContext): Promise<Inspection> {
  const inspection = await inspectSample(request, context);
  if (!request.profile) return inspection;
  const { profileSource } = await import('../../views/profile.ts');
  return { ...inspection, profile: await profileSource(request, context) };
}
