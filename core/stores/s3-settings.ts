import type { S3ClientConfig } from '@aws-sdk/client-s3';
import { parseKnownFiles } from '@smithy/core/config';
import type { Secrets } from '../model/connection.ts';
import type { TaskContext } from '../model/context.ts';
import { messageOf, SluiceError } from '../model/errors.ts';
import type { Agents } from './agents.ts';
import { AWS_HOST, type BucketAddress, GCS_HOST, parseBucketAddress, serverUrl } from './bucket-address.ts';
import type { Credentials } from './credentials.ts';

export interface Keys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

type Provider = Extract<S3ClientConfig['credentials'], (...properties: never[]) => unknown>;
type Profiles = Awaited<ReturnType<typeof parseKnownFiles>>;

export interface S3Settings {
  /** Undefined for AWS itself. */
  endpoint?: URL;
  region: string;
  /** Fixed keys, a provider that the SDK asks again before its keys expire, or nothing for anonymous access. */
  credentials?: Keys | Provider;
}

const SOURCES_OF_KEYS = [
  'aws_access_key_id',
  'role_arn',
  'credential_process',
  'sso_session',
  'sso_start_url',
  'login_session',
];

function keysOf({ accessKey, accessSecret, sessionToken }: Secrets, context: TaskContext): Keys | undefined {
  if (!accessKey && !accessSecret) return undefined;
  if (!accessKey || !accessSecret) {
    const missing = accessKey ? 'secret' : 'access key';
    const hint = 'Give both access_key and access_secret, or both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.';
    throw new SluiceError('invalid_option', `The store's credentials lack their ${missing}.`, hint);
  }
  for (const secret of [accessKey, accessSecret, sessionToken]) if (secret) context.conceal(secret);
  return { accessKeyId: accessKey, secretAccessKey: accessSecret, sessionToken: sessionToken || undefined };
}

function concealing(provider: Provider, source: string, context: TaskContext): Provider {
  return async (properties) => {
    const keys = await provider(properties).catch((error: unknown) => {
      if (error instanceof SluiceError) throw error;
      // The SDK quotes the command line and the output of a credential process.
      const reason = messageOf(error).replace(/Command failed:.*/s, 'its credential_process failed.');
      const hint = 'Check the profile in ~/.aws/config; for single sign-on, run `aws sso login`.';
      throw new SluiceError('access_denied', `${source} gave no credentials: ${reason}`, hint);
    });
    keysOf(
      { accessKey: keys.accessKeyId, accessSecret: keys.secretAccessKey, sessionToken: keys.sessionToken },
      context,
    );
    return keys;
  };
}

/** The SDK would ask the metadata address for such a profile, whatever `AWS_EC2_METADATA_DISABLED` says. */
function assertUsable(name: string, profiles: Profiles, seen: string[] = []): void {
  const profile = profiles[name];
  if (!profile) {
    const hint = 'Check AWS_PROFILE or the profile of the connection against ~/.aws/config.';
    throw new SluiceError('not_found', `There is no AWS profile named ${name}.`, hint);
  }
  if (profile.credential_source === 'Ec2InstanceMetadata') {
    const message = `The AWS profile ${name} needs the instance metadata address, which Sluice never contacts.`;
    throw new SluiceError('unsupported', message, 'Use the keys that `aws configure export-credentials` prints.');
  }
  const source = profile.source_profile;
  if (source && !seen.includes(source)) assertUsable(source, profiles, [...seen, source]);
}

async function profileProvider(
  name: string,
  profiles: Profiles,
  agents: Agents,
  context: TaskContext,
): Promise<Provider> {
  assertUsable(name, profiles);
  const { fromIni } = await import('@aws-sdk/credential-providers');
  const clientConfig = { requestHandler: agents, defaultsMode: 'standard' };
  return concealing(fromIni({ profile: name, ignoreCache: true, clientConfig }), `The AWS profile ${name}`, context);
}

/** What the `AWS_*` variables and the default profile offer, in the order of the AWS command line. */
async function ambientCredentials(
  profiles: Profiles,
  agents: Agents,
  context: TaskContext,
): Promise<S3Settings['credentials']> {
  const {
    AWS_ACCESS_KEY_ID: accessKey,
    AWS_SECRET_ACCESS_KEY: accessSecret,
    AWS_SESSION_TOKEN: sessionToken,
  } = process.env;
  const keys = keysOf({ accessKey, accessSecret, sessionToken }, context);
  if (keys) return keys;
  if (process.env.AWS_PROFILE) return profileProvider(process.env.AWS_PROFILE, profiles, agents, context);
  if (process.env.AWS_WEB_IDENTITY_TOKEN_FILE) {
    const { fromTokenFile } = await import('@aws-sdk/credential-providers');
    return concealing(fromTokenFile({ clientConfig: { requestHandler: agents } }), 'The web identity token', context);
  }
  const hasDefault = SOURCES_OF_KEYS.some((setting) => profiles.default?.[setting]);
  return hasDefault ? profileProvider('default', profiles, agents, context) : undefined;
}

function endpointOfProfile(name: string, profiles: Profiles): string | undefined {
  const profile = profiles[name];
  return profiles[`services.${profile?.services}`]?.['s3.endpoint_url'] ?? profile?.endpoint_url;
}

function serverOf(endpoint: string | undefined): string {
  const host = endpoint ? serverUrl(endpoint).host : AWS_HOST;
  return host.endsWith(`.${AWS_HOST}`) ? AWS_HOST : host;
}

/** Where requests for an address go, and what signs them. */
export async function s3Settings(
  address: BucketAddress,
  { connection, secrets }: Credentials,
  agents: Agents,
  context: TaskContext,
): Promise<S3Settings> {
  const host = address.host ?? (connection?.url ? parseBucketAddress(connection.url).host : undefined);
  if (address.kind === 'gcs') {
    const credentials = keysOf({ ...secrets, sessionToken: undefined }, context);
    return {
      endpoint: serverUrl(connection?.endpoint || host || GCS_HOST),
      region: connection?.region || 'auto',
      credentials,
    };
  }

  const { env } = process;
  const profiles = await parseKnownFiles({ ignoreCache: true });
  const profile = connection?.profile || env.AWS_PROFILE || 'default';
  const ambient = env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || endpointOfProfile(profile, profiles);
  const saved = connection?.endpoint || (connection?.profile && endpointOfProfile(profile, profiles));
  // A saved connection without an endpoint is AWS: no variable may lead its secrets elsewhere.
  const written =
    saved || (host && ambient && serverOf(ambient) === host ? ambient : host) || (connection ? undefined : ambient);
  const endpoint = written && written !== AWS_HOST ? serverUrl(written) : undefined;
  const region =
    address.region || connection?.region || env.AWS_REGION || env.AWS_DEFAULT_REGION || profiles[profile]?.region;

  async function credentials(): Promise<S3Settings['credentials']> {
    const keys = keysOf(secrets, context);
    if (keys || connection?.anonymous) return keys;
    if (connection?.profile) return profileProvider(connection.profile, profiles, agents, context);
    // The environment's keys were entered for the environment's server.
    return serverOf(endpoint?.href) === serverOf(ambient) ? ambientCredentials(profiles, agents, context) : undefined;
  }
  return { endpoint, region: region || 'us-east-1', credentials: await credentials() };
}
