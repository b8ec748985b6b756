import { app, type BrowserWindow, dialog } from 'electron';
import type { Studio } from '../core/api/studio.ts';

async function mayCancel(window: BrowserWindow): Promise<boolean> {
  const { response } = await dialog.showMessageBox(window, {
    type: 'warning',
    message: 'A job is still running.',
    detail: 'Quitting cancels it. Its target stays as it was.',
    buttons: ['Keep Running', 'Cancel Job and Quit'],
    defaultId: 0,
    cancelId: 0,
  });
  return response === 1;
}

/** Closing the window is quitting. Either asks first if a job is running, and waits for the workers to end. */
export function guardQuitting(window: BrowserWindow, studio: Studio): void {
  let leaving = false;
  async function leave(event: { preventDefault(): void }): Promise<void> {
    event.preventDefault();
    if (leaving) return;
    leaving = true;
    if (studio.busy() && !(await mayCancel(window))) {
      leaving = false;
      return;
    }
    await studio.close().finally(() => app.exit());
  }
  window.on('close', leave);
  app.on('before-quit', leave);
}
