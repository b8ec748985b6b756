import { baseName, isUrl, replaceSecrets } from '../../core/model/address.ts';

/** The path or URL as it may be shown, or used to name something. */
export function concealed(address: string): string {
  return replaceSecrets(address, () => '');
}

export function isRemote(location: string): boolean {
  return isUrl(location) && !location.startsWith('file:');
}

export function hasWildcard(location: string): boolean {
  return /[*{]/.test(location) || (location.includes('?') && !/^https?:/i.test(location));
}

export function folderOf(location: string): string {
  return location.replace(/[^\\/]+[\\/]?$/, '');
}

export function inFolder(folder: string, name: string): string {
  if (/[\\/]$/.test(folder)) return folder + name;
  return folder + (/^[a-z]:\\/i.test(folder) ? '\\' : '/') + name;
}

/** A wildcard such as `*.csv` says little without its folder. */
export function shortName(location: string): string {
  const name = baseName(location);
  return /^[*?{]/.test(name) ? inFolder(baseName(folderOf(location)), name) : name;
}
