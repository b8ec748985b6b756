/** Whether any of the texts contains what the user typed into a filter box. */
export function matches(search: string, ...texts: (string | undefined)[]): boolean {
  const wanted = search.trim().toLowerCase();
  return wanted === '' || texts.some((text) => text?.toLowerCase().includes(wanted));
}

/** The items of a list that the user typed, or nothing if it is empty. */
export function splitList(text: string | undefined, separator = ','): string[] | undefined {
  const items = text
    ?.split(separator)
    .map((item) => item.trim())
    .filter(Boolean);
  return items?.length ? items : undefined;
}
