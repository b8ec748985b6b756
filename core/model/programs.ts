/** The programs that Sluice starts, by the name of their bundle, with the source of each. */
export const PROGRAMS = {
  sluice: 'core/cli/main.ts',
  worker: 'core/jobs/worker/main.ts',
  'pool-thread': 'core/jobs/worker/thread.ts',
  'engine-thread': 'core/engine/thread/main.ts',
  playground: 'core/postgres/playground/main.ts',
} as const;

/** Bundles lie flat in `dist/`. Tests run the sources as they are, which Node 24 can. */
const BUNDLED = !import.meta.url.endsWith('.ts');

/** A file of the installed package, such as `assets/sample.csv`. Other programs cannot read inside Electron's archive. */
export function packageFile(path: string): URL {
  const root = new URL(BUNDLED ? '../' : '../../', import.meta.url);
  return new URL(path, root.href.replace('/app.asar/', '/app.asar.unpacked/'));
}

export function programFile(name: keyof typeof PROGRAMS): URL {
  return packageFile(BUNDLED ? `dist/${name}.js` : PROGRAMS[name]);
}
