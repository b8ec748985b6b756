import { Menu, type MenuItemConstructorOptions } from 'electron';
import { COMMANDS, type CommandId, MENUS } from '../core/model/commands.ts';

type MenuName = (typeof MENUS)[number];

const SEPARATOR: MenuItemConstructorOptions = { type: 'separator' };
const IS_MAC = process.platform === 'darwin';

/** The items that the system provides. On macOS, text fields have no clipboard or undo keys without them. */
const BEFORE: Partial<Record<MenuName, MenuItemConstructorOptions[]>> = {
  Edit: [
    { role: 'undo' },
    { role: 'redo' },
    SEPARATOR,
    { role: 'cut' },
    { role: 'copy' },
    { role: 'paste' },
    { role: 'selectAll' },
  ],
};
const AFTER: Partial<Record<MenuName, MenuItemConstructorOptions[]>> = {
  File: [SEPARATOR, { role: IS_MAC ? 'close' : 'quit' }],
  View: [SEPARATOR, { role: 'resetZoom' }, { role: 'zoomIn' }, { role: 'zoomOut' }, { role: 'togglefullscreen' }],
};

function commandItems(menu: MenuName, run: (command: CommandId) => void): MenuItemConstructorOptions[] {
  return Object.entries(COMMANDS)
    .filter(([, command]) => command.menu === menu)
    .flatMap(([id, { title, shortcut, divided }]) => [
      ...(divided ? [SEPARATOR] : []),
      { id, label: title, accelerator: shortcut, registerAccelerator: false, click: () => run(id as CommandId) },
    ]);
}

export function installMenu(run: (command: CommandId) => void): void {
  const menus = MENUS.map(
    (menu): MenuItemConstructorOptions => ({
      label: menu,
      submenu: [...(BEFORE[menu] ?? []), ...commandItems(menu, run), ...(AFTER[menu] ?? [])],
    }),
  );
  const template: MenuItemConstructorOptions[] = IS_MAC
    ? [{ role: 'appMenu' }, ...menus.toSpliced(-1, 0, { role: 'windowMenu' })]
    : menus;
  Menu.setApplicationMenu(Menu.buildFromTemplate(template));
}
