import type { Secrets, StoreConnection } from '../../model/connection.ts';
import { SluiceError } from '../../model/errors.ts';
import type { Credentials } from '../credentials.ts';
import { AWS_HOST, azureHost, type BucketAddress, GCS_HOST, parseBucketAddress, serverUrl } from './address.ts';

/** How every HMAC key of Google's begins. */
const GOOGLE_KEY = 'GOOG';
/** A user of MinIO may have such a name too, so only the secret tells. */
const AZURE_ACCOUNT = /^[a-z\d]{3,24}$/;
/** 64 bytes in Base64. The secrets of S3 servers have about half as many characters. */
const AZURE_KEY = /^[A-Za-z\d+/]{86}==$/;

const REMEDIES = {
  s3: 'If the keys are for that server, name it in AWS_ENDPOINT_URL.',
  gcs: 'If the keys are for that server, save them in a connection for it.',
  azure: 'If they are for that account, name it as access_key beside its own key, or save them in a connection for it.',
};

/** The server that an address leads to, and the one that the keys tell by themselves or by the environment. */
async function serversOf(
  address: BucketAddress,
  connection: StoreConnection | undefined,
  { accessKey = '', accessSecret }: Secrets,
): Promise<{ reached: string; own?: string }> {
  const isGoogles = accessKey.startsWith(GOOGLE_KEY);
  const isAzures = AZURE_ACCOUNT.test(accessKey) && (!accessSecret || AZURE_KEY.test(accessSecret));
  if (address.kind === 's3') {
    const { reached, own } = await (await import('./s3-settings.ts')).s3Servers(address, connection);
    if (own !== AWS_HOST) return { reached, own };
    return { reached, own: isGoogles ? GCS_HOST : isAzures ? undefined : own };
  }
  const { url, endpoint, account } = connection ?? {};
  const named = endpoint ? serverUrl(endpoint).host : address.host || (url && parseBucketAddress(url, account).host);
  if (address.kind === 'gcs') return { reached: named || GCS_HOST, own: isGoogles ? GCS_HOST : undefined };
  const own = isAzures ? azureHost(accessKey) : undefined;
  // The message names the server, and must not show a key's id in it.
  return { reached: named || (account ? azureHost(account) : (own ?? 'Azure')), own };
}

/** A catalog may name any server for its table, and the keys that were given beside its URL were not given for all. */
export async function assertKeysMayGo(address: BucketAddress, { connection, secrets }: Credentials): Promise<void> {
  const { reached, own } = await serversOf(address, connection, secrets);
  if (reached === own) return;
  throw new SluiceError(
    'access_denied',
    `The catalog keeps the table's files on ${reached}, and the keys that the job was given were not entered for that server.`,
    `Leave them out, to use those that the catalog hands out or a saved connection. ${REMEDIES[address.kind]}`,
  );
}
