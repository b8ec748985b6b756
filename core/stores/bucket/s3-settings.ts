import type { S3ClientConfig } from '@aws-sdk/client-s3';
import { doesIdentityRequireRefresh, isIdentityExpired, memoizeIdentityProvider } from '@smithy/core';
import { parseKnownFiles } from '@smithy/core/config';
import type { Advice } from '../../model/advice.ts';
import type { Secrets, StoreConnection } from '../../model/connection.ts';
import type { TaskContext } from '../../model/context.ts';
import { messageOf, SluiceError } from '../../model/errors.ts';
import type { Credentials } from '../credentials.ts';
import { assertUrlAllowed } from '../endpoints.ts';
import type { Agents } from '../request.ts';
import {
  AWS_HOST,
  type AwsVariant,
  awsCatalogOf,
  awsServer,
  type BucketAddress,
  GCS_HOST,
  isAwsHost,
  parseBucketAddress,
  regionOfHost,
  serverUrl,
} from './address.ts';

export interface AwsKeys {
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
  variant?: AwsVariant;
  /** Fixed keys, a provider that the SDK asks again before its keys expire, or nothing for anonymous access. */
  credentials?: AwsKeys | Provider;
}

/** Where ECS serves the path that `AWS_CONTAINER_CREDENTIALS_RELATIVE_URI` gives. */
const CONTAINER_SERVICE = 'http://169.254.170.2';
const PROFILE_HINT = 'Check the profile in ~/.aws/config; for single sign-on, run `aws sso login`.';
const WEB_IDENTITY_HINT = 'Check AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN.';
const CONTAINER_HINT = "Check the AWS_CONTAINER_* variables and the container's role.";

const SOURCES_OF_KEYS = [
  'aws_access_key_id',
  'role_arn',
  'credential_process',
  'sso_session',
  'sso_start_url',
  'login_session',
];

function keysOf({ accessKey, accessSecret, sessionToken }: Secrets, context: TaskContext): AwsKeys | undefined {
  if (!accessKey && !accessSecret) return undefined;
  if (!accessKey || !accessSecret) {
    const missing = accessKey ? 'secret' : 'access key';
    const hint = 'Give both access_key and access_secret, or both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.';
    throw new SluiceError('invalid_option', `The store's credentials lack their ${missing}.`, hint);
  }
  for (const secret of [accessKey, accessSecret, sessionToken]) if (secret) context.conceal(secret);
  return { accessKeyId: accessKey, secretAccessKey: accessSecret, sessionToken: sessionToken || undefined };
}

function concealing(provider: Provider, source: string, hint: Advice, context: TaskContext): Provider {
  return async (properties) => {
    const keys = await provider(properties).catch((error: unknown) => {
      if (error instanceof SluiceError) throw error;
      // The SDK quotes the command line and the output of a credential process.
      const reason = messageOf(error).replace(/Command failed:.*/s, 'its credential_process failed.');
      throw new SluiceError('access_denied', `${source} gave no credentials: ${reason}`, hint);
    });
    const { accessKeyId: accessKey, secretAccessKey: accessSecret, sessionToken } = keys;
    keysOf({ accessKey, accessSecret, sessionToken }, context);
    return keys;
  };
}

/** The address of the container's credential service, if its variables are set. */
export function containerService(env: NodeJS.ProcessEnv): string | undefined {
  const path = env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI;
  return path ? CONTAINER_SERVICE + path : env.AWS_CONTAINER_CREDENTIALS_FULL_URI || undefined;
}

/** The SDK asks this service without Sluice's agents, so the list of allowed endpoints is applied beforehand. */
function assertContainerAllowed(context: TaskContext): void {
  const url = URL.parse(containerService(process.env) ?? '');
  if (!url)
    throw new SluiceError('access_denied', "No variable gives the URL of the container's credentials.", CONTAINER_HINT);
  assertUrlAllowed(url, context.access);
  const token = process.env.AWS_CONTAINER_AUTHORIZATION_TOKEN;
  if (token) context.conceal(token);
}

/** The SDK would ask the metadata address for such a profile, whatever `AWS_EC2_METADATA_DISABLED` says. */
function assertUsable(name: string, profiles: Profiles, context: TaskContext, seen: string[] = []): void {
  const profile = profiles[name];
  if (!profile) {
    const hint = 'Check AWS_PROFILE or the profile of the connection against ~/.aws/config.';
    throw new SluiceError('not_found', `There is no AWS profile named ${name}.`, hint);
  }
  if (profile.credential_source === 'Ec2InstanceMetadata') {
    const message = `The AWS profile ${name} needs the instance metadata address, which Sluice never contacts.`;
    throw new SluiceError('unsupported', message, 'Use the keys that `aws configure export-credentials` prints.');
  }
  if (profile.credential_source === 'EcsContainer') assertContainerAllowed(context);
  const source = profile.source_profile;
  if (source && !seen.includes(source)) assertUsable(source, profiles, context, [...seen, source]);
}

/** The SDK's providers are loaded only when fixed keys will not do. */
function providers(): Promise<typeof import('@aws-sdk/credential-providers')> {
  return import('@aws-sdk/credential-providers');
}

async function profileProvider(
  name: string,
  profiles: Profiles,
  agents: Agents,
  context: TaskContext,
): Promise<Provider> {
  assertUsable(name, profiles, context);
  const clientConfig = { requestHandler: agents, defaultsMode: 'standard' };
  const provider = (await providers()).fromIni({ profile: name, ignoreCache: true, clientConfig });
  return concealing(provider, `The AWS profile ${name}`, PROFILE_HINT, context);
}

function hasDefaultKeys(profiles: Profiles): boolean {
  return SOURCES_OF_KEYS.some((setting) => profiles.default?.[setting]);
}

/** What the `AWS_*` variables and the default profile offer, in the order of the AWS command line. */
async function environmentCredentials(
  profiles: Profiles,
  agents: Agents,
  context: TaskContext,
): Promise<S3Settings['credentials']> {
  const { env } = process;
  const { AWS_ACCESS_KEY_ID: accessKey, AWS_SECRET_ACCESS_KEY: accessSecret } = env;
  const keys = keysOf({ accessKey, accessSecret, sessionToken: env.AWS_SESSION_TOKEN }, context);
  if (keys) return keys;
  if (env.AWS_PROFILE) return profileProvider(env.AWS_PROFILE, profiles, agents, context);
  if (env.AWS_WEB_IDENTITY_TOKEN_FILE) {
    const provider = (await providers()).fromTokenFile({ clientConfig: { requestHandler: agents } });
    return concealing(provider, 'The web identity token', WEB_IDENTITY_HINT, context);
  }
  if (hasDefaultKeys(profiles)) return profileProvider('default', profiles, agents, context);
  if (!containerService(env)) return undefined;
  assertContainerAllowed(context);
  const provider: Provider = async (properties) => (await providers()).fromHttp({})(properties);
  return concealing(provider, "The container's credential service", CONTAINER_HINT, context);
}

function endpointOfProfile(name: string, profiles: Profiles): string | undefined {
  const profile = profiles[name];
  return profiles[`services.${profile?.services}`]?.['s3.endpoint_url'] ?? profile?.endpoint_url;
}

function environmentEndpoint(profile: string, profiles: Profiles): string | undefined {
  return process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL || endpointOfProfile(profile, profiles);
}

function serverOf(endpoint: string | undefined): string {
  const host = endpoint ? serverUrl(endpoint).host : AWS_HOST;
  return isAwsHost(host) ? AWS_HOST : host;
}

/** Whether the environment has a server or credentials for an address that no connection serves. */
export async function environmentCovers({ host }: BucketAddress): Promise<boolean> {
  const { env } = process;
  const profiles = await parseKnownFiles({ ignoreCache: true });
  const endpoint = environmentEndpoint(env.AWS_PROFILE || 'default', profiles);
  if (host !== undefined && serverOf(host) !== serverOf(endpoint)) return false;
  const variable = env.AWS_ACCESS_KEY_ID || env.AWS_PROFILE || env.AWS_WEB_IDENTITY_TOKEN_FILE || containerService(env);
  return Boolean(endpoint || variable) || hasDefaultKeys(profiles);
}

/** What signs requests to a service other than S3. The environment's keys go only to the environment's server. */
export async function signingSettings(
  url: URL,
  { connection, secrets }: Credentials,
  agents: Agents,
  context: TaskContext,
): Promise<Required<Pick<S3Settings, 'region' | 'credentials'>>> {
  const { env } = process;
  const profiles = await parseKnownFiles({ ignoreCache: true });
  const profile = connection?.profile || env.AWS_PROFILE || 'default';
  const aws = awsCatalogOf(url);
  const isOfEnvironment = serverOf(environmentEndpoint(profile, profiles)) === (aws ? AWS_HOST : url.host);
  const keys =
    keysOf(secrets, context) ??
    (connection?.profile ? await profileProvider(profile, profiles, agents, context) : undefined) ??
    (isOfEnvironment ? await environmentCredentials(profiles, agents, context) : undefined);
  if (!keys) {
    const hint = `Give an HTTP connection an access key and its secret, or an AWS profile${isOfEnvironment ? ', or set the AWS_* variables' : ''}.`;
    const message = `There are no keys to sign the requests to ${url.host} with.`;
    throw new SluiceError('access_denied', message, hint, { connection: connection?.name });
  }
  const region =
    connection?.region || aws?.region || env.AWS_REGION || env.AWS_DEFAULT_REGION || profiles[profile]?.region;
  const credentials =
    typeof keys === 'function' ? memoizeIdentityProvider(keys, isIdentityExpired, doesIdentityRequireRefresh)! : keys;
  return { region: region || 'us-east-1', credentials };
}

/** The address, or that of its connection if it names no server itself. */
function withServer(address: BucketAddress, connection: StoreConnection | undefined): BucketAddress {
  return address.host === undefined && connection?.url ? parseBucketAddress(connection.url) : address;
}

function endpointFor(
  host: string | undefined,
  connection: StoreConnection | undefined,
  profiles: Profiles,
): string | undefined {
  const profile = connection?.profile || process.env.AWS_PROFILE || 'default';
  const envEndpoint = environmentEndpoint(profile, profiles);
  const saved = connection?.endpoint || (connection?.profile && endpointOfProfile(profile, profiles));
  // A saved connection without an endpoint is AWS: no variable may lead its secrets elsewhere.
  return (
    saved ||
    (host && envEndpoint && serverOf(envEndpoint) === host ? envEndpoint : host) ||
    (connection ? undefined : envEndpoint)
  );
}

/** The server that an address leads to, and the environment's own. */
export async function s3Servers(
  address: BucketAddress,
  connection: StoreConnection | undefined,
): Promise<{ reached: string; own: string }> {
  const profiles = await parseKnownFiles({ ignoreCache: true });
  return {
    reached: serverOf(endpointFor(withServer(address, connection).host, connection, profiles)),
    own: serverOf(endpointFor(undefined, undefined, profiles)),
  };
}

/** Where requests for an address go, and what signs them. */
export async function s3Settings(
  address: BucketAddress,
  { connection, secrets }: Credentials,
  agents: Agents,
  context: TaskContext,
): Promise<S3Settings> {
  const server = withServer(address, connection);
  const { host } = server;
  if (address.kind === 'gcs') {
    const credentials = keysOf({ ...secrets, sessionToken: undefined }, context);
    const endpoint = serverUrl(connection?.endpoint || host || GCS_HOST);
    return { endpoint, region: connection?.region || 'auto', credentials };
  }

  const { env } = process;
  const profiles = await parseKnownFiles({ ignoreCache: true });
  const profile = connection?.profile || env.AWS_PROFILE || 'default';
  const envEndpoint = environmentEndpoint(profile, profiles);
  const written = endpointFor(host, connection, profiles);
  const url = written && written !== AWS_HOST ? serverUrl(written) : undefined;
  // Accelerated and FIPS hosts want the bucket in their name, which the SDK sees to when it is given no endpoint.
  const aws = url?.protocol === 'https:' && url.pathname === '/' ? awsServer(url.host) : undefined;
  const endpoint = aws && !aws.bucket ? undefined : url;
  const region =
    server.region ||
    connection?.region ||
    (url && regionOfHost(url.host)) ||
    env.AWS_REGION ||
    env.AWS_DEFAULT_REGION ||
    profiles[profile]?.region;
  const variant = endpoint ? undefined : { ...aws?.variant, ...server.variant };

  async function credentials(): Promise<S3Settings['credentials']> {
    const keys = keysOf(secrets, context);
    if (keys || connection?.anonymous) return keys;
    if (connection?.profile) return profileProvider(connection.profile, profiles, agents, context);
    // The environment's keys were entered for the environment's server.
    return serverOf(endpoint?.href) === serverOf(envEndpoint)
      ? environmentCredentials(profiles, agents, context)
      : undefined;
  }
  return { endpoint, region: region || 'us-east-1', variant, credentials: await credentials() };
}
