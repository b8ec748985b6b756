import clsx from 'clsx';
import { Command } from 'cmdk';
import { BookOpen, Check, ChevronsUpDown } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { TypeChoice } from '../../core/mapping/type-choices.ts';
import { showTypeReference } from '../reference/type-reference.tsx';
import { matches } from '../text/matching.ts';
import { Button } from '../ui/button.tsx';
import { Popover } from '../ui/menu.tsx';
import overlays from '../ui/overlays.module.css';
import styles from './mapping.module.css';

const GROUPS: Record<TypeChoice['group'], string> = {
  default: 'Default',
  additional: 'Documented targets',
  server: "This server's types",
  other: 'Other types',
};

interface ChoicesProps {
  value?: string;
  choices(): TypeChoice[];
  onChange(type: string): void;
}

/** Any type can be typed in, so that `numeric(12,4)` needs no entry of its own. */
function Choices({ value, choices, onChange }: ChoicesProps): ReactNode {
  const [search, setSearch] = useState('');
  const [all] = useState(choices);
  const typed = search.trim();
  const exact = all.find(({ type }) => type === typed);
  const shown = exact
    ? [exact, ...all.filter((choice) => choice !== exact && matches(typed, choice.type))]
    : all.filter(({ type }) => matches(typed, type));
  const item = (type: string, note: string | undefined): ReactNode => (
    <Command.Item
      key={type}
      value={type}
      className={clsx(overlays.item, styles.choice)}
      onSelect={() => onChange(type)}
    >
      <code>{type}</code>
      <span className="grow muted small">{note}</span>
      {type === value && <Check />}
    </Command.Item>
  );
  return (
    <Command label="Type" className={overlays.picker} shouldFilter={false} defaultValue={value}>
      <Command.Input
        className="mono"
        placeholder="Search, or write any type"
        value={search}
        onValueChange={setSearch}
      />
      <Command.List style={{ maxHeight: 'min(320px, var(--radix-popper-available-height) - 76px)' }}>
        {[...Map.groupBy(shown, ({ group }) => group)].map(([group, members]) => (
          <Command.Group key={group} heading={GROUPS[group]}>
            {members.map(({ type, note }) => item(type, note))}
          </Command.Group>
        ))}
        {typed && !exact && item(typed, 'As written')}
      </Command.List>
    </Command>
  );
}

export function TypePicker({
  label,
  about,
  onChange,
  ...rest
}: ChoicesProps & { label: string; about: string }): ReactNode {
  const [open, setOpen] = useState(false);
  const trigger = (
    <button
      type="button"
      className={clsx(styles.editable, styles.type)}
      aria-label={`${label}: ${rest.value}`}
      title={rest.value}
    >
      <code className="clip">{rest.value}</code>
      <ChevronsUpDown className={styles.opener} />
    </button>
  );
  function choose(type: string): void {
    setOpen(false);
    if (type !== rest.value) onChange(type);
  }
  return (
    <Popover
      label={label}
      trigger={trigger}
      align="start"
      className={styles.choices}
      open={open}
      onOpenChange={setOpen}
    >
      <Choices {...rest} onChange={choose} />
      <div className={styles.reference}>
        <Button tone="link" icon={BookOpen} onClick={() => showTypeReference(about)}>
          Type reference
        </Button>
      </div>
    </Popover>
  );
}
