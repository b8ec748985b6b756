/** WHERE clauses that together give each row of a heap once. The last is open, so `pages` need not be exact. */
export function pageRanges(pages: number, step: number): string[] {
  if (!(step < pages)) return [''];
  return Array.from({ length: Math.ceil(pages / step) }, (_, index) => {
    const end = (index + 1) * step;
    return `WHERE ctid >= '(${index * step},0)'${end < pages ? ` AND ctid < '(${end},0)'` : ''}`;
  });
}
