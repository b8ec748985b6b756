import { startPostgres } from './postgres-server.ts';

export default async function setup(project) {
  const server = await startPostgres();
  project.provide('adminUrl', server.adminUrl);
  return server.stop;
}
