import { expect, test } from 'vitest';
import { parseBucketAddress } from '../../../core/stores/bucket/address.ts';
import { assertKeysMayGo } from '../../../core/stores/bucket/catalog-keys.ts';

const [AWS, GOOGLE, AZURE, MINIO] = ['AKIAEXAMPLE', 'GOOG1EXAMPLE', 'ours', 'lakeuser'];
const secretOf = (accessKey) => (accessKey === AZURE ? Buffer.alloc(64, 7).toString('base64') : 'secret');

/** Nothing is sent: the guard only compares names. */
const guard = (accessKey, location, connection?) =>
  assertKeysMayGo(parseBucketAddress(location), {
    connection,
    secrets: { accessKey, accessSecret: secretOf(accessKey) },
  });

test.each([
  [AWS, 's3://lake/t'],
  [AWS, 's3://lake.s3.eu-west-3.amazonaws.com/t'],
  [GOOGLE, 'gs://lake/t'],
  [GOOGLE, 'gs://storage.googleapis.com/lake/t'],
  [AZURE, 'az://lake/t'],
  [AZURE, 'az://ours.blob.core.windows.net/lake/t'],
  [AZURE, 'abfss://lake@OURS.dfs.core.windows.net/t'],
  [AZURE, 'az://lake/t', { kind: 'azure', url: 'az://lake/', account: 'ours' }],
])('the key %s goes to %s', async (...given) => {
  await expect(guard(...given)).resolves.toBeUndefined();
});

test.each([
  [AWS, 'gs://lake/t'],
  [AWS, 'az://lake/t'],
  [GOOGLE, 's3://lake/t'],
  [GOOGLE, 'az://lake/t'],
  [GOOGLE, 'gs://storage.googleapis.com:8443/lake/t'],
  [GOOGLE, 'gs://lake/t', { kind: 'gcs', url: 'gs://lake/', endpoint: 'https://example.com' }],
  [MINIO, 'az://lake/t'],
  [MINIO, 'abfss://lake@lakeuser.dfs.core.windows.net/t'],
  [AZURE, 's3://lake/t'],
  [AZURE, 'gs://lake/t'],
  [AZURE, 'abfss://lake@theirs.dfs.core.windows.net/t'],
  [AZURE, 'az://ours.blob.core.windows.net.example.com/lake/t'],
  [AZURE, 'az://lake/t', { kind: 'azure', url: 'az://lake/', account: 'theirs' }],
  [AZURE, 'az://lake/t', { kind: 'azure', url: 'az://theirs.blob.core.windows.net/lake/' }],
  [undefined, 'abfss://lake@ours.dfs.core.windows.net/t'],
])('the key %s does not go to %s', async (...given) => {
  await expect(guard(...given)).rejects.toMatchObject({
    code: 'access_denied',
    message: expect.not.stringContaining('EXAMPLE'),
  });
});
