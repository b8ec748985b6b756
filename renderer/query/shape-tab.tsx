import clsx from 'clsx';
import { type ReactNode, useState } from 'react';
import type { FileSource, Shape } from '../../core/model/source-spec.ts';
import { type Answer, useRequest } from '../bridge/use-request.ts';
import { PreviewGrid } from '../preview/preview-grid.tsx';
import { Button } from '../ui/button.tsx';
import { Form } from '../ui/form.tsx';
import { Checkbox } from '../ui/inputs.tsx';
import { editSource } from '../workspace/draft-store.ts';
import { OptionField } from '../workspace/option-control.tsx';
import { type Contents, PREVIEW_ROWS } from '../workspace/use-contents.ts';
import { ComputedColumns } from './computed-columns.tsx';
import { ExplainPanel } from './explain-panel.tsx';
import styles from './query.module.css';

export function ShapeTab({ source, contents }: { source: FileSource; contents: Answer<Contents> }): ReactNode {
  const { shape = {}, ...unshaped } = source;
  const [explaining, setExplaining] = useState(false);
  const names =
    useRequest('source.preview', { source: unshaped, rows: PREVIEW_ROWS }).value?.description.columns.map(
      ({ name }) => name,
    ) ?? [];
  const chosen = new Set(shape.select ?? names);
  const reshape = (change: Shape): void => editSource({ shape: { ...shape, ...change } });

  function choose(name: string, wanted: boolean): void {
    const select = names.filter((each) => (each === name ? wanted : chosen.has(each)));
    reshape({ select: select.length === names.length ? undefined : select });
  }

  return (
    <div className={styles.shape}>
      <div className={clsx('stack scroll', styles.steps)}>
        <Form>
          <OptionField wide name="filter" usual="A ClickHouse condition, such as total > 100" />
          <OptionField name="order-by" usual="day desc, id" />
          <OptionField name="limit" usual="All rows" />
        </Form>
        <fieldset>
          <legend className={styles.legend}>Columns to read</legend>
          <div className={styles.columns}>
            {names.map((name) => (
              <Checkbox
                key={name}
                checked={chosen.has(name)}
                disabled={chosen.size === 1 && chosen.has(name)}
                onChange={(wanted) => choose(name, wanted)}
              >
                <code className="clip">{name}</code>
              </Checkbox>
            ))}
          </div>
        </fieldset>
        <ComputedColumns
          columns={shape.computed ?? []}
          onChange={(computed) => reshape({ computed: computed.length > 0 ? computed : undefined })}
        />
        <div className="row">
          <Button aria-expanded={explaining} onClick={() => setExplaining(!explaining)}>
            Explain
          </Button>
          <Button tone="quiet" disabled={!source.shape} onClick={() => editSource({ shape: undefined })}>
            Clear
          </Button>
        </div>
      </div>
      <div className="pane">
        {explaining && <ExplainPanel source={source} />}
        <PreviewGrid source={source} contents={contents} />
      </div>
    </div>
  );
}
