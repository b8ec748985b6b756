import { SearchX } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { CH_TO_PG } from '../../core/mapping/ch-to-pg.ts';
import { PG_TO_CH } from '../../core/mapping/pg-to-ch.ts';
import { matches } from '../text/matching.ts';
import { shortPgType } from '../text/types.ts';
import { Dialog, showDialog } from '../ui/dialog.tsx';
import { SearchBox, Segments } from '../ui/inputs.tsx';
import { PlainTable } from '../ui/plain-table.tsx';
import { Scroller } from '../ui/scroller.tsx';
import { Empty } from '../ui/states.tsx';

const TABLES = {
  reading: {
    headings: ['In the file', 'Default in PostgreSQL', 'Additional targets', 'Note'],
    rows: CH_TO_PG.map(({ chdb, postgres, additional, note }) => ({
      types: [chdb, shortPgType(postgres), additional.join(', ')],
      note,
    })),
  },
  writing: {
    headings: ['In PostgreSQL', 'Default in the file', 'Note'],
    rows: PG_TO_CH.map(({ postgres, chdb, note }) => ({ types: [shortPgType(postgres), chdb], note })),
  },
};

const DIRECTIONS = [
  ['reading', 'File to PostgreSQL'],
  ['writing', 'PostgreSQL to file'],
] as const;

/** Opens the tables at a type, if one is given. ClickHouse's types begin with a capital and PostgreSQL's do not. */
export function showTypeReference(type = ''): void {
  const name = /^(?:(?:Nullable|LowCardinality)\()*(\w*)/.exec(type)?.[1] ?? '';
  showDialog(<TypeReference name={name} />);
}

function TypeReference({ name }: { name: string }): ReactNode {
  const [search, setSearch] = useState(name);
  const [direction, setDirection] = useState<keyof typeof TABLES>(/^[a-z]/.test(name) ? 'writing' : 'reading');
  const { headings, rows } = TABLES[direction];
  const shown = rows.filter(({ types, note }) => matches(search, ...types, note));
  return (
    <Dialog title="Type reference" width={940} flush>
      <div className="toolbar">
        <SearchBox label="Search types" value={search} onChange={setSearch} />
        <span className="grow" />
        <Segments aria-label="Direction" options={DIRECTIONS} value={direction} onChange={setDirection} />
      </div>
      {shown.length === 0 ? (
        <Empty
          icon={SearchX}
          title="No such type in this table"
          hint="A PostgreSQL type that is not listed travels as text, through its own input and output functions."
        />
      ) : (
        <Scroller label="Types">
          <PlainTable headings={headings}>
            {shown.map(({ types: [from, to, ...additional], note }) => (
              <tr key={from}>
                <td className="mono">{from}</td>
                <td className="mono accent">{to}</td>
                {additional.map((types) => (
                  <td key={types} className="mono">
                    {types}
                  </td>
                ))}
                <td className="muted small" width="40%">
                  {note}
                </td>
              </tr>
            ))}
          </PlainTable>
        </Scroller>
      )}
    </Dialog>
  );
}
