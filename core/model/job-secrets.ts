import {
  type AddressSecret,
  hasSecret,
  isDatabaseUrl,
  isMisplacedLogin,
  isPostgresUrl,
  replaceSecrets,
  variableIn,
} from './address.ts';
import type { Secrets } from './connection.ts';
import { SluiceError } from './errors.ts';
import type { JobSpec, SourceSpec, TargetAddresses } from './job-spec.ts';
import { STORE_SECRETS } from './options.ts';
import { unsetVariable, Variables, variablesIn } from './variables.ts';

type Rewrite = (address: string, kind: 'file' | 'database') => string;
type Environment = Record<string, string | undefined>;

const URL_IN_SQL = /(?<=')[a-z][\w+.-]+:\/\/[^'\\]*(?=')/gi;

/** A query may not give ClickHouse's table functions their keys, but the run that is refused is still recorded. */
const KEYS_IN_SQL =
  /\b((?:s3|gcs|oss|azure|iceberg|deltaLake|postgresql|mysql|remote)\w*\s*\(\s*)'[^']*'(\s*,\s*('[^']*'|\w+))+/gi;

/** libpq's `host=… password=…`, a JDBC URL and their like are refused too, and are recorded all the same. */
const FOREIGN_LOGIN = /(password|pwd)\s*=|:.*@/is;
const WHOLE_URL = 'SLUICE_DATABASE_URL';

/** The fields that name something, where a slip of the hand may put a connection string. */
const NAME_FIELDS = /^(table|schema|connection|format|key|cursor|tables|excludeTables)$/;

/** The job with something else in place of each such string. */
function withoutMisplacedLogins(spec: JobSpec): JobSpec {
  const hidden = (value: unknown): unknown =>
    typeof value === 'string' && isMisplacedLogin(value) ? `\${${WHOLE_URL}}` : value;
  return JSON.parse(JSON.stringify(spec), (field, value: unknown) => {
    if (!NAME_FIELDS.test(field)) return value;
    return Array.isArray(value) ? value.map(hidden) : hidden(value);
  });
}

function rewriteSource<S extends SourceSpec>(source: S, rewrite: Rewrite): S {
  switch (source.kind) {
    case 'files':
      return { ...source, locations: source.locations.map((location) => rewrite(location, 'file')) };
    case 'database':
      return source.db ? { ...source, db: rewrite(source.db, 'database') } : source;
    default: {
      const tables = Object.entries(source.tables ?? {}).map(([name, table]) => [name, rewriteSource(table, rewrite)]);
      const sql = source.sql.replace(URL_IN_SQL, (url) => rewrite(url, 'file').replace(/['\\]/g, '\\$&'));
      return { ...source, sql, ...(source.tables && { tables: Object.fromEntries(tables) }) };
    }
  }
}

/** The job with each of its paths and URLs rewritten. */
export function rewriteAddresses(spec: JobSpec, rewrite: Rewrite): JobSpec {
  const result = { ...spec, source: rewriteSource(spec.source, rewrite), target: { ...spec.target } };
  const target: TargetAddresses = result.target;
  const { resources } = result;
  if (target.location) target.location = rewrite(target.location, 'file');
  if (target.db) target.db = rewrite(target.db, 'database');
  if (target.rejects) target.rejects = rewrite(target.rejects, 'file');
  if (result.report) result.report = rewrite(result.report, 'file');
  if (resources?.engine) result.resources = { ...resources, engine: rewrite(resources.engine, 'database') };
  return result;
}

/**
 * The job as it may be stored or shown. A PostgreSQL password is dropped, since `PGPASSWORD` and `.pgpass` can
 * supply it. Any other secret gives way to a variable, so that the job cannot run against a different URL by mistake.
 * One of the job's own variables that holds a secret is left unset.
 */
export function withoutSecrets(spec: JobSpec): JobSpec {
  const variables = new Map<string, string>();
  const variableFor = ({ part, text }: AddressSecret): string => {
    const suffix = variables.size === 0 ? '' : `_${variables.size + 1}`;
    const name = variables.get(text) ?? `SLUICE_URL_${part === 'query' ? 'QUERY' : 'PASSWORD'}${suffix}`;
    variables.set(text, name);
    return `\${${name}}`;
  };
  const { source } = spec;
  const keyless = source.kind === 'query' ? { ...source, sql: source.sql.replace(KEYS_IN_SQL, '$1…') } : source;
  const secretVariables = new Set<string>();
  const stored = rewriteAddresses(withoutMisplacedLogins({ ...spec, source: keyless }), (address, kind) => {
    if (kind === 'database' && !isDatabaseUrl(address) && FOREIGN_LOGIN.test(address)) return `\${${WHOLE_URL}}`;
    return replaceSecrets(address, (secret) => {
      if (variableIn(secret.text)) return secret.text;
      for (const name of variablesIn(secret.text)) secretVariables.add(name);
      return isPostgresUrl(address) ? '' : variableFor(secret);
    });
  });
  if (!spec.vars) return stored;
  const harmless = Object.entries(spec.vars).filter(([name, value]) => !secretVariables.has(name) && !hasSecret(value));
  return { ...stored, vars: Object.fromEntries(harmless) };
}

function readVariable(name: string, environment: Environment): string {
  const value = environment[name];
  if (value) return value;
  const message = `The job takes a secret from the environment variable ${name}, which is not set.`;
  throw new SluiceError('invalid_job', message, `Set ${name}, or use a saved connection.`, { variable: name });
}

/**
 * Fills in each `${NAME}` that stands for a whole address, a URL's password or a URL's query. The job's own
 * variables come first for a location, and are filled afterwards.
 */
export function withVariables(spec: JobSpec, environment: Environment): JobSpec {
  const own = new Variables(spec.vars);
  return rewriteAddresses(spec, (address, kind) => {
    const whole = variableIn(address);
    if (whole && kind === 'file' && (Object.hasOwn(spec.vars ?? {}, whole) || !environment[whole])) {
      if (own.has(whole)) return address;
      if (/[a-z]/.test(whole)) throw unsetVariable(whole);
    }
    if (whole) return readVariable(whole, environment);
    return replaceSecrets(address, ({ part, text }) => {
      const name = variableIn(text);
      if (!name) return text;
      const value = readVariable(name, environment);
      return part === 'query' ? value.replace(/^\?/, '') : encodeURIComponent(value);
    });
  });
}

/** Store secrets under the names that statements use, as a store takes them. */
export function storeSecretsOf(named: [name: string, secret: string][]): Secrets | undefined {
  const fields: Record<string, string> = STORE_SECRETS;
  return named.length > 0 ? Object.fromEntries(named.map(([name, secret]) => [fields[name], secret])) : undefined;
}

export function secretsFromVariables({ secretsFrom = {} }: JobSpec, environment: Environment): Secrets | undefined {
  return storeSecretsOf(Object.entries(secretsFrom).map(([name, from]) => [name, readVariable(from, environment)]));
}
