/** `1,200`. The first use of `Intl` would add a tenth to a small job. */
export function inDigits(amount: number): string {
  return String(amount).replace(/(?<=^-?\d+)(?=(\d{3})+(\.|$))/g, ',');
}

/** `1 row`, or `1,200 rows`. */
export function counted(amount: number, noun: string): string {
  return `${inDigits(amount)} ${noun}${amount === 1 ? '' : 's'}`;
}
