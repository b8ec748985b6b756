/** Builds everything into dist/: the programs, Electron's main and preload, the window, and the engine's snapshot. */
import { chmod, glob, rm, writeFile } from 'node:fs/promises';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { build as buildRenderer } from 'vite';
import { loadChdbModule } from '../core/engine/thread/wasm-module.ts';
import { SNAPSHOT_FILE, takeSnapshot } from '../core/engine/thread/wasm-snapshot.ts';
import { PROGRAMS } from '../core/model/programs.ts';
import manifest from '../package.json' with { type: 'json' };

/**
 * Every job loads these, and one file loads several times faster than their hundreds. All other
 * dependencies stay packages: they hold binaries, or are loaded only when needed.
 */
const BUNDLED = new Set([
  '@exodus/bytes',
  'commander',
  'env-paths',
  'hyparquet',
  'hyparquet-writer',
  'p-limit',
  'p-retry',
  'pg',
  'pg-copy-streams',
  'pretty-bytes',
  'pretty-ms',
  'write-file-atomic',
  'zod',
]);

/** zod's `z` holds its messages in fifty languages, which are half of its size and are never used. */
const englishOnly: Plugin = {
  name: 'english-only',
  setup: ({ onLoad }) =>
    onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    })),
};

const packages = Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies });
const common: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
  plugins: [englishOnly],
  external: [...packages.filter((name) => !BUNDLED.has(name)), 'electron', 'pg-native'],
};

for await (const stale of glob('dist/*.js')) await rm(stale);
await Promise.all([
  build({
    ...common,
    entryPoints: { ...PROGRAMS, 'electron-main': 'electron/main.ts' },
    outdir: 'dist',
    format: 'esm',
    splitting: true,
    chunkNames: '[name]-[hash]',
    // The bundled CommonJS packages expect these two.
    define: { __filename: 'import.meta.url' },
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  }),
  // A sandboxed preload cannot be an ES module.
  build({ ...common, entryPoints: ['electron/preload.ts'], outfile: 'dist/electron-preload.cjs', format: 'cjs' }),
  buildRenderer({ logLevel: 'warn' }),
]);
await chmod('dist/sluice.js', 0o755);
await writeFile(SNAPSHOT_FILE, takeSnapshot(await loadChdbModule()));
