import clsx from 'clsx';
import { BookOpen, Search, Settings, SquareTerminal, SunMoon } from 'lucide-react';
import type { ReactNode } from 'react';
import icon from '../../assets/icon.svg';
import { COMMANDS } from '../../core/model/commands.ts';
import { runCommand, spellShortcut } from '../commands/registry.ts';
import { Button, IconButton } from '../ui/button.tsx';
import styles from './shell.module.css';
import { useView } from './view-store.ts';

export function TitleBar(): ReactNode {
  const inConsole = useView(({ view }) => view.kind === 'console');
  return (
    <header className={styles.titleBar}>
      <button
        type="button"
        className={clsx('row', styles.brand)}
        title="Start page"
        onClick={() => runCommand('help.start')}
      >
        <img src={icon} alt="" width={20} height={20} /> Sluice
      </button>
      <button type="button" className={clsx('row', styles.search)} onClick={() => runCommand('view.palette')}>
        <Search />
        <span className="grow clip">Search commands</span>
        <span className="small">{spellShortcut(COMMANDS['view.palette'].shortcut)}</span>
      </button>
      <div className="row">
        <Button tone="quiet" icon={SquareTerminal} aria-pressed={inConsole} onClick={() => runCommand('file.console')}>
          Console
        </Button>
        <IconButton label="Type reference" icon={BookOpen} onClick={() => runCommand('help.types')} />
        <IconButton label="Switch light and dark" icon={SunMoon} onClick={() => runCommand('view.theme')} />
        <IconButton label="Settings" icon={Settings} onClick={() => runCommand('file.settings')} />
      </div>
    </header>
  );
}
