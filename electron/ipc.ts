import { type BrowserWindow, dialog, ipcMain, shell } from 'electron';
import { z } from 'zod';
import type { StudioEvent } from '../core/api/contract.ts';
import type { Studio } from '../core/api/studio.ts';
import { CHANNELS } from './channels.ts';
import { isOwnPage } from './window.ts';

/** Connects the window to the studio. What it returns sends the page an event, as soon as the page listens. */
export function connectWindow(window: BrowserWindow, studio: Studio): (event: StudioEvent) => void {
  function answer(channel: string, handler: (...args: unknown[]) => unknown): void {
    ipcMain.handle(channel, (event, ...args) => {
      if (event.sender !== window.webContents || !isOwnPage(event.senderFrame?.url)) throw new Error('Unknown sender.');
      return handler(...args);
    });
  }

  const listening = Promise.withResolvers<void>();
  answer(CHANNELS.listening, () => listening.resolve());
  answer(CHANNELS.request, (method, params) => studio.handle(method, params));
  answer(CHANNELS.showFile, (path) => shell.showItemInFolder(z.string().parse(path)));
  answer(CHANNELS.chooseFiles, async () => {
    const { filePaths } = await dialog.showOpenDialog(window, { properties: ['openFile', 'multiSelections'] });
    return filePaths;
  });
  answer(CHANNELS.chooseSavePath, async (suggested) => {
    const { canceled, filePath } = await dialog.showSaveDialog(window, { defaultPath: z.string().parse(suggested) });
    return canceled ? null : filePath;
  });

  return (event) =>
    void listening.promise.then(() => {
      if (!window.isDestroyed()) window.webContents.send(CHANNELS.event, event);
    });
}
