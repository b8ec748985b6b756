import { type ConvertedSource, isConverted, readFor, type Source } from '../formats/source.ts';
import { conversionKinds } from '../mapping/target-kinds.ts';
import { joinAdvice, sumNotes } from '../model/advice.ts';
import type { TaskContext } from '../model/context.ts';
import { cursorValue } from '../model/cursor-place.ts';
import { messageOf, SluiceError } from '../model/errors.ts';
import type { SourceDescription } from '../model/inspection.ts';
import { type JobResult, sumChanges, sumReadings } from '../model/result.ts';
import { Findings } from '../sinks/findings.ts';
import type { BlockSink, OpenSink } from '../sinks/sink.ts';

/** The result with what a source has to say of its last read. */
function withReport(result: JobResult, source: Source): JobResult {
  return {
    ...result,
    changed: sumChanges(result.changed, source.inputChanges?.()),
    readings: sumReadings(source.readings?.(), result.readings),
    notes: sumNotes(result.notes, source.notes?.()),
  };
}

async function checkRows(source: ConvertedSource, sink: BlockSink, context: TaskContext): Promise<JobResult> {
  const findings = new Findings();
  context.progress({ stage: 'checking' });
  const rows = await source.check((report) => findings.add(report));
  findings.test(() => sink.assertTakes(rows, source.description.columns));
  if (findings.isEmpty) await sink.checkValues?.(source, (report) => findings.add(report));
  return findings.result(rows);
}

/** A source that did not take on the sink's layout is converted to it here, with the layout's types as evidence. */
async function toBlockSink(given: Source, sink: BlockSink, check: boolean, context: TaskContext): Promise<JobResult> {
  async function send(source: ConvertedSource): Promise<JobResult> {
    context.review?.note({ ...source.review, ddl: sink.ddl?.(source.description.columns) });
    const own = await (check ? checkRows(source, sink, context) : sink.write(source));
    const result = { ...own, lanes: source.lanes?.(), notes: sumNotes(own.notes, source.description.notes) };
    return source === given ? result : withReport(result, source);
  }
  if (isConverted(given)) return send(given);

  const { layout } = sink;
  context.progress({ stage: 'surveying' });
  const { SampledConversion, convertSource } = await import('../sinks/converted-source.ts');
  const source = await readFor(given, (description) => conversionKinds(description, layout));
  if (!source.survey || !sink.reset || check) return send(await convertSource(source, layout, context));

  const conversion = new SampledConversion(source, layout, context);
  // Until the last row has borne the sample out, any failure may come of it. One that does not will recur.
  function beginAgain(error: unknown): undefined {
    if (conversion.isConfirmed || context.signal.aborted) throw error;
    context.log({ level: 'debug', origin: 'job', message: `Beginning again: ${messageOf(error)}` });
  }
  for (;;) {
    const guess = await conversion.nextGuess().catch(beginAgain);
    if (!guess) return send(await convertSource(conversion.sampled, layout, context));
    const result = await send(guess).catch(beginAgain);
    if (result) return result;
    await sink.reset();
    context.progress({ stage: 'surveying', rows: 0, bytes: 0 });
  }
}

/** A layout that was not followed shows as columns that do not match, or as a first row that does not fit. */
function withOffers(error: unknown, { offers = [] }: SourceDescription): unknown {
  if (!(error instanceof SluiceError) || offers.length === 0) return error;
  const { code, message, hint, details } = error;
  if (code !== 'column_mismatch' && details?.row !== 1) return error;
  const fixes = [...offers.map(({ fix }) => fix), ...(details?.fixes ?? [])];
  return new SluiceError(code, message, joinAdvice([...offers.map(({ note }) => note), hint]), { ...details, fixes });
}

/** Writes an open source's rows to an open sink or, with `check`, reports what would not fit. */
export async function deliver(
  source: Source,
  sink: OpenSink,
  check: boolean,
  context: TaskContext,
): Promise<JobResult> {
  if (context.review) await (await import('./report/examples.ts')).beginReview(source, context.review);
  const own = 'layout' in sink ? toBlockSink(source, sink, check, context) : sink[check ? 'check' : 'write'](source);
  const done = await own.catch((error: unknown) => {
    throw withOffers(error, source.description);
  });
  const result = withReport(done, source);
  if (!check) await source.commit?.();
  context.review?.note({ rows: result.rows });
  return {
    ...result,
    ...(source.masked && { masked: source.masked }),
    ...(source.place && { cursor: cursorValue(source.place) }),
    notes: sumNotes(result.notes, sink.notes),
  };
}
