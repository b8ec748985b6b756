/** Builds everything into dist/: the programs, Electron's main and preload, the window, and the engine's snapshot. */
import { writeFile } from 'node:fs/promises';
import { build as buildRenderer } from 'vite';
import { loadChdbModule } from '../core/engine/thread/wasm-module.ts';
import { SNAPSHOT_FILE, takeSnapshot } from '../core/engine/thread/wasm-snapshot.ts';

await Promise.all([import('./build-programs.ts'), buildRenderer({ logLevel: 'warn' })]);
await writeFile(SNAPSHOT_FILE, takeSnapshot(await loadChdbModule()));
