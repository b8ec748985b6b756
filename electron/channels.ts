/** Every IPC channel between the preload and the main process. */
export const CHANNELS = {
  request: 'sluice:request',
  event: 'sluice:event',
  listening: 'sluice:listening',
  chooseFiles: 'sluice:choose-files',
  chooseSavePath: 'sluice:choose-save-path',
  showFile: 'sluice:show-file',
} as const;
