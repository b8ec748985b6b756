import { Pencil, Trash2 } from 'lucide-react';
import { editConnection } from '../connections/connection-dialog.tsx';
import { removeConnection } from '../connections/connections-store.ts';
import { confirmThen } from '../ui/confirm.tsx';
import type { MenuItem } from '../ui/menu.tsx';

export function connectionMenu(name: string): MenuItem[] {
  const warning = {
    title: `Remove ${name}?`,
    message: 'The connection and its stored secrets will be forgotten. No data is touched.',
    verb: 'Remove',
  };
  return [
    { label: 'Edit connection…', icon: Pencil, run: () => editConnection(name) },
    { label: 'Remove…', icon: Trash2, run: () => confirmThen(warning, () => removeConnection(name)) },
  ];
}
