/** Paths and URLs as a job holds them, and the secrets that a URL can carry. */

const PASSWORD = /^([a-z][a-z\d+.-]*:\/\/[^:/?#]*):([^/?#]+)(?=@)/i;
/** People paste passwords that hold `/`, `?` or `#`. Such a URL will not connect, but its password is still one. */
const UNESCAPED_PASSWORD = /^(\w+:\/\/[^:/]*):(.+)(?=@)/s;
const POSTGRES = /^postgres(ql)?:\/\//i;
const DATABASE = /^(postgres(ql)?|clickhouses?):\/\//i;
/** Elsewhere a `?` is a wildcard. In an Azure URL it may be either. */
const AZURE_WILDCARD = /^(az|azure|abfss?):(?!.*[?&](sig=|\$\{))/is;
const QUERY = /^((?:https?|az|azure|abfss?|postgres(?:ql)?|clickhouses?):\/\/[^?]*)\?([^#]+)/is;
const SECRET_NAME = /sig|token|key|secret|credential|pass|pwd|auth|code|session|jwt/i;
const SHORTEST_TOKEN = 16;

export interface AddressSecret {
  part: 'password' | 'query' | 'parameter';
  text: string;
}

/** The name in `${NAME}`, with which a job takes a secret from the environment. */
export function variableIn(text: string): string | undefined {
  return /^\$\{([A-Za-z_]\w*)\}$/.exec(text)?.[1];
}

export function isTokenLike(value: string): boolean {
  return value.length >= SHORTEST_TOKEN;
}

function isSigned(query: string): boolean {
  if (!query.includes('=')) return (/^[\w%+~-]+$/.test(query) && isTokenLike(query)) || variableIn(query) !== undefined;
  return [...new URLSearchParams(query)].some(([name, value]) => SECRET_NAME.test(name) || isTokenLike(value));
}

/** Gives the address with each secret replaced. The empty string takes the secret's separator away with it. */
export function replaceSecrets(address: string, replace: (secret: AddressSecret) => string): string {
  const isDatabase = DATABASE.test(address);
  const after = (before: string, separator: string, text: string): string => before + (text && separator + text);
  const rewriteParameter = (parameter: string): string => {
    const [, name, text] = /^(\w*password)=(.+)/is.exec(parameter) ?? [];
    const value = text && replace({ part: 'parameter', text });
    return name ? (value ? `${name}=${value}` : '') : parameter;
  };
  const rewriteQuery = (query: string): string => {
    if (isDatabase) return query.split('&').map(rewriteParameter).filter(Boolean).join('&');
    return isSigned(query) && !AZURE_WILDCARD.test(address) ? replace({ part: 'query', text: query }) : query;
  };
  const isWellFormed = URL.canParse(address) && (PASSWORD.test(address) || !/^[^?]*@/.test(address));
  const password = isDatabase && !isWellFormed ? UNESCAPED_PASSWORD : PASSWORD;
  return address
    .replace(password, (_, before, text) => after(before, ':', replace({ part: 'password', text })))
    .replace(QUERY, (_, before, query) => after(before, '?', rewriteQuery(query)));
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

export function isPostgresUrl(address: string): boolean {
  return POSTGRES.test(address);
}

export function isUrl(address: string): boolean {
  return /^[a-z][a-z\d+.-]+:\/\//i.test(address);
}
