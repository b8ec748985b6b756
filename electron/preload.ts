import { contextBridge, type IpcRendererEvent, ipcRenderer, webUtils } from 'electron';
import type { Bridge, StudioEvent } from '../core/api/contract.ts';
import { CHANNELS } from './channels.ts';

const bridge: Bridge = {
  send: (method, params) => ipcRenderer.invoke(CHANNELS.request, method, params),
  listen(listener) {
    // The IPC event stays here: it would hand the page `ipcRenderer` itself.
    const forward = (_: IpcRendererEvent, event: StudioEvent): void => listener(event);
    ipcRenderer.on(CHANNELS.event, forward);
    void ipcRenderer.invoke(CHANNELS.listening);
    return () => void ipcRenderer.off(CHANNELS.event, forward);
  },
  desktop: {
    chooseFiles: () => ipcRenderer.invoke(CHANNELS.chooseFiles),
    chooseSavePath: (suggested) => ipcRenderer.invoke(CHANNELS.chooseSavePath, suggested),
    pathOf: (file) => webUtils.getPathForFile(file),
    showFile: (path) => ipcRenderer.invoke(CHANNELS.showFile, path),
  },
};

contextBridge.exposeInMainWorld('sluice', bridge);
