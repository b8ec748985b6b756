/** Paths and URLs as a job holds them, and the secrets that a URL can carry. */

/** Not `URL`, which refuses libpq's `user@/database` and lists of hosts, and cuts a password at `#`. */
export const URL_FORM =
  /^([a-z][\w+.-]*):\/\/(?:([^:/?]*)(?::([^/?]*))?@)?(\[[^\]]*\]|[^:/?@,]*)(?::(\d+))?(,[^/?@]*)?(?:\/([^?@]*))?(?:\?(.*))?$/is;

const DATABASE = /^(postgres(ql)?|clickhouse\w*)(\+\w+)?:\/\//i;
const PASSWORD = /^([a-z][\w+.-]*:\/\/[^:/?#]*):([^/?#]+)(?=@)/i;
/** People paste passwords that hold `/`, `?` or `#`. Such a URL may not connect, but its password is still one. */
const UNESCAPED_PASSWORD = /^([^:]+:\/\/[^:/]*):(.+)(?=@)/s;
/** SFTP has no query, so its password may hold `?` and `#`. One with a `/` is told from a port by what comes before it. */
export const SFTP_PASSWORD = /^(sftp:\/\/[^:/[]*):([^/]+|(?!(?:\d*|\$\{\w+\})\/).+)(?=@)/is;
const QUERY = /^([^?]*)\?(.+)/s;
/** In a bucket `?` is a wildcard, unless it begins an Azure signature. */
const AZURE_QUERY = /^((?:az|azure|abfss?):.*)\?((?:[^?]*&)?sig=[^?]*|\$\{\w+\})$/is;
const SECRET_NAME = /sig|token|key|secret|credential|pass|pwd|auth|code|session|jwt/i;
const SHORTEST_TOKEN = 16;

export interface AddressSecret {
  part: 'password' | 'query' | 'parameter';
  text: string;
}

type Replace = (secret: AddressSecret) => string;

export function isUrl(address: string): boolean {
  return /^[a-z][a-z\d+.-]+:\/\//i.test(address);
}

export function isDatabaseUrl(address: string): boolean {
  return DATABASE.test(address);
}

export function isPostgresUrl(address: string): boolean {
  return /^postgres(ql)?:\/\//i.test(address);
}

/** The name in `${NAME}`, with which a job takes a secret from the environment. */
export function variableIn(text: string): string | undefined {
  return /^\$\{([A-Za-z_]\w*)\}$/.exec(text)?.[1];
}

export function isTokenLike(value: string): boolean {
  return value.length >= SHORTEST_TOKEN;
}

function isSigned(query: string): boolean {
  if (!query.includes('=')) return isTokenLike(query) || variableIn(query) !== undefined;
  return [...new URLSearchParams(query)].some(
    ([name, value]) => SECRET_NAME.test(name) || isTokenLike(value.replace(/\$\{\w*[a-z]\w*\}/g, '')),
  );
}

/** A secret that was replaced by nothing takes its separator with it. */
function joined(before: string, separator: string, text: string): string {
  return before + (text && separator + text);
}

function replacePassword(address: string, replace: Replace): string {
  const isReadable = URL.canParse(address) || URL_FORM.test(address);
  const isWellFormed = isReadable && (PASSWORD.test(address) || !/^[^?]*@/.test(address));
  const usual = SFTP_PASSWORD.test(address) ? SFTP_PASSWORD : PASSWORD;
  const pattern = isDatabaseUrl(address) && !isWellFormed ? UNESCAPED_PASSWORD : usual;
  return address.replace(pattern, (_, before, text) => joined(before, ':', replace({ part: 'password', text })));
}

function replaceParameters(query: string, replace: Replace): string {
  const parameters = query.split('&').map((parameter) => {
    const [, name, text = ''] = /^(\w*(?:password|secret|_key))=(.+)/is.exec(parameter) ?? [];
    return name ? joined('', `${name}=`, replace({ part: 'parameter', text })) : parameter;
  });
  return parameters.filter(Boolean).join('&');
}

function replaceQuery(address: string, replace: Replace): string {
  const isDatabase = isDatabaseUrl(address);
  return address.replace(isDatabase || /^https?:/i.test(address) ? QUERY : AZURE_QUERY, (whole, before, text) => {
    if (isDatabase) return joined(before, '?', replaceParameters(text, replace));
    return isSigned(text) ? joined(before, '?', replace({ part: 'query', text })) : whole;
  });
}

export function replaceSecrets(address: string, replace: Replace): string {
  return isUrl(address) ? replaceQuery(replacePassword(address, replace), replace) : address;
}

export function secretsIn(address: string): AddressSecret[] {
  const secrets: AddressSecret[] = [];
  replaceSecrets(address, (secret) => {
    secrets.push(secret);
    return '';
  });
  return secrets;
}

export function hasSecret(address: string): boolean {
  return secretsIn(address).length > 0;
}

/** Whether a name is in truth a connection string with a password, given in the wrong place. */
export function isMisplacedLogin(name: string): boolean {
  return /:\/\/[^/:]*:.+@|\b(password|pwd)\s*=/is.test(name) || hasSecret(name);
}

/** The last segment of a path or URL, without a URL's query. */
export function baseName(location: string): string {
  const path = /^https?:/i.test(location) ? location.replace(/\?.*/s, '') : location;
  return path.split(/[\\/]/).findLast(Boolean) ?? path;
}
