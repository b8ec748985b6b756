import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { app, BrowserWindow, nativeTheme, net, protocol, session } from 'electron';
import { packageFile } from '../core/model/programs.ts';
import { securityHeaders } from '../core/serve/guard.ts';

const SCHEME = 'app';
const HOST = 'sluice';
const PAGE = `${SCHEME}://${HOST}/index.html`;

export function isOwnPage(url: string | undefined): boolean {
  return url?.split('#')[0] === PAGE;
}

/** The page gets an origin of its own rather than `file:`, which may read the disk. Call it before the app is ready. */
export function registerScheme(): void {
  protocol.registerSchemesAsPrivileged([{ scheme: SCHEME, privileges: { standard: true, secure: true } }]);
}

/** The path is not decoded, and a URL's is free of `..`, so it cannot lead out of the folder. */
async function pageFile(request: Request): Promise<Response> {
  const { host, pathname } = new URL(request.url);
  const path = join(app.getAppPath(), 'dist', 'renderer', pathname);
  const file = host === HOST ? await net.fetch(pathToFileURL(path).href).catch(() => undefined) : undefined;
  if (!file?.ok) return new Response(null, { status: 404 });
  return new Response(file.body, { headers: { ...Object.fromEntries(file.headers), ...securityHeaders() } });
}

export function secureSession(): void {
  const isAllowed = (permission: string): boolean => permission === 'clipboard-sanitized-write';
  protocol.handle(SCHEME, pageFile);
  session.defaultSession.setPermissionCheckHandler((_contents, permission) => isAllowed(permission));
  session.defaultSession.setPermissionRequestHandler((_contents, permission, answer) => answer(isAllowed(permission)));
}

export function openWindow(): BrowserWindow {
  const window = new BrowserWindow({
    title: 'Sluice',
    width: 1360,
    height: 860,
    minWidth: 960,
    minHeight: 600,
    show: false,
    icon: fileURLToPath(packageFile('assets/icon.png')),
    backgroundColor: nativeTheme.shouldUseDarkColors ? '#111113' : '#ffffff',
    webPreferences: {
      preload: join(app.getAppPath(), 'dist', 'electron-preload.cjs'),
      contextIsolation: true,
      sandbox: true,
      nodeIntegration: false,
      // It would fetch dictionaries from the network.
      spellcheck: false,
    },
  });
  window.webContents.on('will-navigate', (event) => event.preventDefault());
  window.webContents.setWindowOpenHandler(() => ({ action: 'deny' }));
  window.once('ready-to-show', () => window.show());
  void window.loadURL(PAGE);
  return window;
}
