import { ChartNoAxesColumn, Crosshair, ListFilter, LoaderCircle, RotateCw } from 'lucide-react';
import { type ReactNode, useEffect, useEffectEvent } from 'react';
import { REJECT_COLUMNS } from '../../core/mapping/import/rejects-file.ts';
import { counted } from '../../core/model/counted.ts';
import { type ErrorReport, SluiceError } from '../../core/model/errors.ts';
import { shareDone } from '../../core/model/result.ts';
import { SHOWN_CELL } from '../../core/model/view.ts';
import { useCommand } from '../commands/registry.ts';
import { useJobs } from '../jobs/jobs-store.ts';
import { formatCount, formatShare } from '../text/quantities.ts';
import { Button } from '../ui/button.tsx';
import type { MenuItem } from '../ui/menu.tsx';
import { ErrorNote } from '../ui/states.tsx';
import { attempt } from '../ui/toast.tsx';
import { currentSpec } from '../workspace/draft-store.ts';
import { openLocations } from '../workspace/open.ts';
import { Remedies } from '../workspace/remedies.tsx';
import type { Contents } from '../workspace/use-contents.ts';
import { readAgain } from '../workspace/when-read.tsx';
import { ColumnFilter } from './column-filter.tsx';
import { DataGrid } from './data-grid.tsx';
import styles from './grid.module.css';
import type { Cell, GridRows } from './grid-rows.ts';
import { Tool } from './grid-tools.tsx';
import { ProfilePanel } from './profile-panel.tsx';
import { startProfile, stopProfile, useProfiling } from './profile-store.ts';
import { HEADING } from './selection.ts';
import { showRow } from './show-row.ts';
import { useFileChange } from './use-file-change.ts';
import { type Grid, useGrid } from './use-grid.ts';
import { useViewRows } from './use-view-rows.ts';
import { ViewBar } from './view-bar.tsx';
import {
  AS_IT_IS,
  arrange,
  askView,
  cancelWork,
  countRows,
  filterColumn,
  isArranged,
  type SourcePlace,
  useRowView,
} from './view-store.ts';

const FILE_CHANGED: ErrorReport = {
  code: 'source_changed',
  message: 'The file has changed since these rows were read.',
  hint: 'A job would read it as it is now.',
};

/** A filter that hides the row is taken off. */
async function locate({ file, row }: SourcePlace): Promise<number> {
  const found = await askView('view.locate', { file, row });
  if (found !== null) return found;
  if (!isArranged(useRowView.getState().arrangement)) {
    const hint = 'The source may have changed since, or its shape may leave the row out.';
    throw new SluiceError('not_found', `Row ${formatCount(row)} is not among the source’s rows.`, hint);
  }
  await arrange(AS_IT_IS);
  return locate({ file, row });
}

/** For a malformed row the grid goes to a neighbour, which must not be taken for it. */
async function expectShown({ file, row }: SourcePlace): Promise<void> {
  if ((await askView('view.locate', { file, row, exact: true })) !== null) return;
  const hint = 'The selected row is its neighbour in the source.';
  throw new SluiceError('malformed_row', `Row ${formatCount(row)} is malformed, so the grid cannot show it.`, hint);
}

function indexOf({ headings }: Grid, column: string | undefined): number | undefined {
  const index = headings.findIndex(({ name }) => name === column);
  return index < 0 ? undefined : index;
}

/** Goes to the cell that a finding, an error or a rejected row asked for. */
function useWantedCell(grid: Grid, isReady: boolean): void {
  const wanted = useRowView((view) => view.wanted);
  const arrive = useEffectEvent((row: number, column: string | undefined) => {
    // The database names a column as the table has it.
    const renamed = currentSpec().mapping?.columns?.find(({ name }) => name === column)?.source;
    grid.jump(row, column === undefined ? undefined : (indexOf(grid, column) ?? indexOf(grid, renamed)));
    grid.focus();
  });
  const go = useEffectEvent((place: SourcePlace) => {
    const { contents } = useRowView.getState();
    useRowView.setState({ wanted: undefined });
    grid.start(`Finding row ${formatCount(place.row)}`, async (signal) => {
      const row = await locate(place).finally(() => {
        // The source was read again meanwhile, so the search starts over.
        if (useRowView.getState().contents !== contents && !signal.aborted) useRowView.setState({ wanted: place });
      });
      if (signal.aborted) return;
      arrive(row, place.column);
      await expectShown(place);
    });
  });
  useEffect(() => {
    if (wanted && isReady) go(wanted);
  }, [wanted, isReady]);
}

/** Opens the job that wrote this rejects file, if the history has it, or else the file that the row came from. */
async function showRejected(
  rows: GridRows,
  row: number,
  { viewed: { source } }: Contents,
  signal: AbortSignal,
): Promise<void> {
  const places = ['source_file', 'source_row', 'reject_column'].map((name) => REJECT_COLUMNS.indexOf(name));
  const [file, number, column] = (await Array.fromAsync(rows.whole([row, row + 1], places, signal)))[0]![0]!;
  const job = useJobs
    .getState()
    .jobs.find(({ result }) => source.kind === 'files' && source.locations.includes(result?.rejectsFile ?? ''));
  if (!(Number(number) >= 1 && (job || file)))
    throw new SluiceError('not_found', 'This row does not say where it came from.', 'Its reason is in reject_reason.');
  if (!job) openLocations([file!]);
  showRow({ file: file || undefined, row: Number(number), column: column || undefined }, job);
}

function RowCount({ rows }: { rows: GridRows }): ReactNode {
  const { state, arrangement, previous, progress } = useRowView();
  const count = arrangement.filters.length > 0 ? counted(rows.count, 'matching row') : counted(rows.count, 'row');
  if (rows.isCounted) return <span>{count}</span>;
  if (rows.count === 0) return null;
  const share = progress.read && shareDone(progress.read);
  return (
    <>
      <span>At least {count}</span>
      {state?.reading && !previous && (
        <span className="row">
          <LoaderCircle className="spin" /> {share ? formatShare(share) : ''}
          <Button tone="link" onClick={() => cancelWork('read')}>
            Stop counting
          </Button>
        </span>
      )}
      {state && !state.reading && !state.error && (
        <Button tone="link" onClick={() => attempt(countRows().catch(unlessCancelled))}>
          Count all
        </Button>
      )}
    </>
  );
}

function unlessCancelled(error: unknown): void {
  if (!(error instanceof SluiceError && error.code === 'cancelled')) throw error;
}

function NoRows({ rows }: { rows: GridRows }): ReactNode {
  const { state, arrangement, previous, progress, error } = useRowView();
  const clear = (): void => attempt(arrange(previous ?? AS_IT_IS));
  if (error ?? state?.error) return 'No rows could be read';
  if (!rows.isCounted) {
    const share = progress.read && shareDone(progress.read);
    const doing = arrangement.sort.length > 0 ? 'Sorting' : arrangement.filters.length > 0 ? 'Filtering' : 'Reading';
    return (
      <p className={styles.waiting} role="status">
        <LoaderCircle className="spin" /> {doing} all rows… {share ? formatShare(share) : ''}
        {isArranged(arrangement) && <Button onClick={clear}>Stop</Button>}
      </p>
    );
  }
  if (arrangement.filters.length === 0) return 'No rows';
  return (
    <>
      No row matches the view’s filters
      <Button onClick={() => attempt(arrange({ ...arrangement, filters: [] }))}>Remove the filters</Button>
    </>
  );
}

interface SourceGridProps {
  contents: Contents;
  /** They are about to be replaced. */
  isStale: boolean;
  notes: ReactNode;
  /** Follows the count of rows, and takes the room that is left. */
  remarks: ReactNode;
}

/** All the rows of the workspace's source. */
export function SourceGrid({ contents, isStale, notes, remarks }: SourceGridProps): ReactNode {
  const { headings, rows } = useViewRows(contents);
  const { arrangement, layout, state, panel, error: failure = state?.error } = useRowView();
  const hasChanged = useFileChange(contents) && !isStale;
  const error = failure ?? (hasChanged ? FILE_CHANGED : undefined);
  const onLayout = (next: typeof layout): void => useRowView.setState({ layout: next });
  const grid = useGrid({ headings, rows, firstRows: contents.rows, arrangement, layout, onLayout });
  useWantedCell(grid, !isStale);

  function toggleProfile(): void {
    useRowView.setState({ panel: panel === 'profile' ? undefined : 'profile' });
    if (panel === 'profile') stopProfile();
    else if (!useProfiling.getState().profile) startProfile();
  }
  useCommand('view.profile', toggleProfile);

  const isRejects = REJECT_COLUMNS.every((name, at) => headings[at]?.name === name);
  const activeRow = grid.selection?.active.row ?? -1;
  const showOrigin = (row: number): void =>
    grid.start('Reading', (signal) => showRejected(rows, row, contents, signal));

  function cellItems({ row, column: index }: Cell): (MenuItem | false)[] {
    const [value, column] = [rows.cell(row, index), headings[index]!.name];
    const keep = (label: string, not: boolean): MenuItem | false =>
      value !== undefined &&
      (value?.length ?? 0) <= SHOWN_CELL && {
        label,
        icon: ListFilter,
        run: () => attempt(filterColumn(column, { kind: 'values', column, values: [value], not })),
      };
    return [
      isRejects && { label: 'Show in source', icon: Crosshair, run: () => showOrigin(row) },
      keep('Keep this value', false),
      keep('Leave this value out', true),
    ];
  }

  return (
    <DataGrid
      label="Preview"
      grid={grid}
      columnControls={({ name }, close) => <ColumnFilter column={name} onDone={close} />}
      cellItems={cellItems}
      empty={<NoRows rows={rows} />}
      above={<ViewBar />}
      aside={
        panel === 'profile' && (
          <ProfilePanel
            onReveal={(column) => grid.jump(HEADING, indexOf(grid, column))}
            onClose={() => {
              grid.focus();
              toggleProfile();
            }}
          />
        )
      }
      tools={
        <Tool label="Profile" icon={ChartNoAxesColumn} aria-pressed={panel === 'profile'} onClick={toggleProfile} />
      }
      notes={
        <>
          {error && (
            <div className={styles.failure}>
              <ErrorNote error={error}>
                <Remedies fixes={error.details?.fixes} error={error} />
                <Button icon={RotateCw} onClick={readAgain}>
                  Read again
                </Button>
              </ErrorNote>
            </div>
          )}
          {notes}
        </>
      }
      status={
        <>
          <RowCount rows={rows} />
          {remarks}
          {isRejects && (
            <Button tone="link" disabled={rows.count === 0} onClick={() => showOrigin(Math.max(0, activeRow))}>
              Show in source
            </Button>
          )}
        </>
      }
    />
  );
}
