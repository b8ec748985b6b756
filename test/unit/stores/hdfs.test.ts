import { expect, test } from 'vitest';
import { expand } from '../../../core/stores/expand.ts';
import { testContexts } from '../../support/context.ts';
import { startHttp } from '../../support/http-server.ts';

const newContext = testContexts();
const location = `hdfs://${(await startHttp(() => {})).host}/data/*.csv`;
const expanded = (context) => expand({ kind: 'files', locations: [location] }, context);

test('says that HDFS needs the native engine', async () => {
  await expect(expanded(newContext({ resources: { engine: 'wasm' } }))).rejects.toMatchObject({ code: 'unsupported' });
});

test('keeps to the allowed endpoints', async () => {
  const context = newContext({ access: { connections: [], allowedEndpoints: ['127.0.0.1:1'] } });
  await expect(expanded(context)).rejects.toMatchObject({ code: 'endpoint_not_allowed' });
});
