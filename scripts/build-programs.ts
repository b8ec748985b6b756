/** Builds the programs, and Electron's main and preload, into dist/. */
import { createHash } from 'node:crypto';
import { chmod, glob, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { relative } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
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
const external = [...packages.filter((name) => !BUNDLED.has(name)), 'electron', 'pg-native'];
const common: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'esm',
  logLevel: 'warning',
  plugins: [englishOnly],
  external,
};

/** A module that loads `name`, and exports its default and the names that `importer` takes from it. */
async function standIn(name: string, importer: string): Promise<string> {
  const statements = (await readFile(importer, 'utf8')).matchAll(/^import [^;]*?\{([^}]*)\} from ['"](.*)['"]/gm);
  const taken = [...statements].flatMap(([, list, from]) => (from === name && list!.match(/[\w$]+/g)) || []);
  const [loading, whole] = isBuiltin(name) ? ['require', 'loaded'] : ['await import', 'loaded.default'];
  return `const loaded = ${loading}('${name}');
    export default ${whole};
    export const { ${[...new Set(taken)]} } = loaded;`;
}

/**
 * A script cannot import. It awaits a package when its importer is first needed, and each `import()` is marked, to
 * become a call of the launcher's. Node's own modules are required, since an import loads all their lazy parts too.
 */
const withoutImports: Plugin = {
  name: 'without-imports',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[^.]/ }, ({ path, kind, importer }) => {
      if (!isBuiltin(path) && !external.some((name) => `${path}/`.startsWith(`${name}/`))) return undefined;
      if (kind === 'import-statement') return { path, namespace: 'stand-in', suffix: `?${relative('.', importer)}` };
      return { path: kind === 'dynamic-import' ? `launcher:${path}` : path, external: true };
    });
    onLoad({ filter: /./, namespace: 'stand-in' }, async ({ path, suffix }) => ({
      contents: await standIn(path, suffix.slice(1)),
    }));
  },
};

/** The bundled CommonJS packages expect it, and so do the stand-ins. */
const REQUIRE =
  "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);";

/** One script, whose modules run when they are first imported, and the module that starts it by `core/jobs/launch.ts`. */
async function buildScript(name: string, entry: string): Promise<void> {
  const { outputFiles } = await build({
    ...common,
    entryPoints: [entry],
    plugins: [englishOnly, withoutImports],
    define: { 'import.meta': '__meta', __filename: '__meta.url' },
    write: false,
  });
  const body = outputFiles[0]!.text.replace(/^#!.*/, '').replaceAll('import("launcher:', '__import("');
  const script = `(async function (__meta, require, __import) { 'use strict';${body}})`;
  const id = createHash('sha256').update(script).digest('hex');
  await writeFile(`dist/${name}-script.js`, script);
  // Cached bytecode is good only under the flags that it was made with.
  const contents = `#!/usr/bin/env node
    ${name === 'worker' ? "import './core/jobs/worker/v8-flags.ts';" : ''}
    import { launch } from './core/jobs/launch.ts';
    await launch(new URL('${name}-script.js', import.meta.url), '${id}', import.meta);`;
  await build({
    ...common,
    stdin: { contents, resolveDir: '.' },
    plugins: [withoutImports],
    banner: { js: REQUIRE },
    outfile: `dist/${name}.js`,
  });
}

/** These two spend their start on WebAssembly, which they load as modules do. */
const { 'engine-thread': engineThread, playground, ...scripts } = PROGRAMS;

await mkdir('dist', { recursive: true });
for await (const stale of glob('dist/*.js')) await rm(stale);
await Promise.all([
  ...Object.entries(scripts).map(([name, entry]) => buildScript(name, entry)),
  build({
    ...common,
    entryPoints: { 'engine-thread': engineThread, playground, 'electron-main': 'electron/main.ts' },
    outdir: 'dist',
    splitting: true,
    chunkNames: '[name]-[hash]',
    define: { __filename: 'import.meta.url' },
    banner: { js: REQUIRE },
  }),
  // A sandboxed preload cannot be an ES module.
  build({ ...common, entryPoints: ['electron/preload.ts'], outfile: 'dist/electron-preload.cjs', format: 'cjs' }),
]);
await chmod('dist/sluice.js', 0o755);
