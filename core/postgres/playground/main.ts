import { isMainThread } from 'node:worker_threads';

// The process keeps its sockets in the main thread, which stays responsive, and PGlite in a second one.
if (isMainThread) await (await import('./server.ts')).servePlayground(process.argv[2]!);
else await (await import('./database-thread.ts')).runDatabase();
