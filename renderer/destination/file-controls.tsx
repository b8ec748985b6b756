import clsx from 'clsx';
import { FolderOpen } from 'lucide-react';
import type { ReactNode } from 'react';
import { baseName } from '../../core/model/address.ts';
import type { FileTarget } from '../../core/model/file-target.ts';
import { findFormat, resolveCompression } from '../../core/model/formats.ts';
import { bridge } from '../bridge/bridge.ts';
import { pickFolder } from '../browser/picker.tsx';
import { folderOf, inFolder, isRemote } from '../text/locations.ts';
import { IconButton } from '../ui/button.tsx';
import { Select, TextInput } from '../ui/inputs.tsx';
import { Menu } from '../ui/menu.tsx';
import { attempt } from '../ui/toast.tsx';
import { editTarget } from '../workspace/draft-store.ts';
import { WRITE_FORMATS } from '../workspace/option-choices.ts';
import styles from '../workspace/workspace.module.css';

/** The name follows the format where it can, so that the file says what it is. */
function chooseFormat({ location }: FileTarget, name: string): void {
  const extension = findFormat(name)?.extensions?.[0];
  const ending = resolveCompression(undefined, location) === 'auto' ? /\.\w+$/ : /(\.\w+){2}$/;
  const renamed = extension && findFormat(undefined, location) ? location.replace(ending, `.${extension}`) : location;
  editTarget({
    location: renamed,
    format: findFormat(undefined, renamed)?.name === name ? undefined : name,
    compression: undefined,
  });
}

function Chooser({ location, connection }: FileTarget): ReactNode {
  const { desktop } = bridge;
  const inStudio = (): void =>
    pickFolder({ location: folderOf(location), connection }, (folder) =>
      editTarget({ location: inFolder(folder.location, baseName(location)), connection: folder.connection }),
    );
  if (!desktop) return <IconButton label="Choose a folder" icon={FolderOpen} onClick={inStudio} />;
  async function natively(): Promise<void> {
    const path = await desktop?.chooseSavePath(isRemote(location) ? baseName(location) : location);
    if (path) editTarget({ location: path, connection: undefined });
  }
  const items = [
    { label: 'On this computer…', run: () => attempt(natively()) },
    { label: 'In a bucket…', run: inStudio },
  ];
  return (
    <Menu label="Choose a folder" items={items} trigger={<IconButton label="Choose a folder" icon={FolderOpen} />} />
  );
}

export function FileControls({ target }: { target: FileTarget }): ReactNode {
  const format = findFormat(target.format, target.location)?.name ?? 'Format';
  return (
    <>
      <TextInput
        aria-label="File"
        className={clsx('mono', styles.location)}
        commit="pause"
        value={target.location}
        onChange={(text) =>
          text.trim() && editTarget({ location: text.trim(), ...(!isRemote(text) && { connection: undefined }) })
        }
      />
      <Chooser {...target} />
      <span className={styles.format}>
        <Select
          aria-label="Output format"
          options={WRITE_FORMATS}
          value={format}
          onChange={(name) => chooseFormat(target, name)}
        />
      </span>
    </>
  );
}
