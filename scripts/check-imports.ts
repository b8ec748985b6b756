/** Checks that imports point one way, and that no file imports itself by way of others. docs/architecture.md describes the layers. */
import { globSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';

/** A folder may import those before it. */
const LAYERS = [
  ...[
    'model',
    'mapping',
    'codec',
    'threads',
    'stores',
    'engine',
    'formats',
    'postgres',
    'clickhouse',
    'sources',
    'views',
    'sinks',
    'transfer',
    'statements',
    'profiles',
    'jobs',
    'api',
    'serve',
    'cli',
  ].map((name) => `core/${name}/`),
  'electron/',
  'renderer/',
];
const IN_THE_WINDOW = /^(renderer\/|core\/(model\/|mapping\/|codec\/(\w+\/)?rules\.ts$))/;
/** A family's rules for loss, which the planners ask. They are the bottom of the codec, and run in the window too. */
const RULES = /^core\/codec\/(\w+\/)?rules\.ts$/;
const NODE_WITHOUT_IO = ['node:buffer', 'node:net', 'node:util'];
const IMPORT = /^(?:import|export) (type )?(?:[^;']*? from )?'([^']+)';|\bimport\('([^']+)'\)/gm;

function layerOf(path: string): number {
  if (RULES.test(path)) return 0.5;
  return LAYERS.findIndex((folder) => path.startsWith(folder));
}

function objection(file: string, specifier: string, typesOnly: boolean): string | undefined {
  if (specifier === 'electron' && !file.startsWith('electron/')) return 'only electron/ imports Electron';
  if (specifier.startsWith('node:')) {
    if (IN_THE_WINDOW.test(file)) return 'this code also runs in the window';
    return file.startsWith('core/codec/') && !NODE_WITHOUT_IO.includes(specifier) ? 'the codec does no I/O' : undefined;
  }
  if (!specifier.startsWith('.')) return undefined;
  const target = posix.join(posix.dirname(file), specifier);
  if (layerOf(target) > layerOf(file)) return 'imports point down the layers';
  if (file.startsWith('core/sinks/') && target.startsWith('core/sources/')) return 'a sink does not know its source';
  if (!file.startsWith('renderer/') || layerOf(target) < 0 || IN_THE_WINDOW.test(target)) return undefined;
  return typesOnly && target === 'core/api/contract.ts'
    ? undefined
    : "the window imports only model, mapping and the contract's types";
}

/** Each circle as the files on it, found by a depth-first walk. */
function circlesIn(imports: Map<string, string[]>): string[][] {
  const finished = new Set<string>();
  function visit(file: string, trail: string[]): string[][] {
    if (trail.includes(file)) return [[...trail.slice(trail.indexOf(file)), file]];
    if (finished.has(file)) return [];
    const circles = (imports.get(file) ?? []).flatMap((next) => visit(next, [...trail, file]));
    finished.add(file);
    return circles;
  }
  return [...imports.keys()].flatMap((file) => visit(file, []));
}

const faults: string[] = [];
const imports = new Map<string, string[]>();
for (const path of globSync('{core,electron,renderer}/**/*.{ts,tsx}')) {
  const file = path.replaceAll('\\', '/');
  const targets = new Set<string>();
  for (const [, typesOnly, fixed, dynamic] of readFileSync(path, 'utf8').matchAll(IMPORT)) {
    const specifier = fixed ?? dynamic ?? '';
    const reason = objection(file, specifier, typesOnly !== undefined);
    if (reason) faults.push(`${file} imports ${specifier}: ${reason}.`);
    if (specifier.startsWith('.')) targets.add(posix.join(posix.dirname(file), specifier));
  }
  imports.set(file, [...targets]);
}
faults.push(...circlesIn(imports).map((circle) => `A circle of imports: ${circle.join(' → ')}.`));
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
