import { advice, option } from '../../../model/advice.ts';
import type { FieldToRead, MaskedRead } from '../selection.ts';
import { formOf, misfit } from './column.ts';
import type { PlacedMask } from './reach.ts';
import { type MaskedField, rowMasker } from './rows.ts';

/** A keyed mask is applied here and not by the server, which must not learn the key. It is sent the column as text. */
export function maskedRead(
  fields: FieldToRead[],
  masks: Map<string, { mask: PlacedMask; field?: MaskedField }>,
): MaskedRead {
  const masked = fields.map(({ column, sentAs }): MaskedField | undefined => {
    const { mask, field } = masks.get(column) ?? {};
    if (!mask || !field) return undefined;
    const form = sentAs === undefined ? field.form : formOf(sentAs);
    if (form === 'text' || form === field.form) return { ...field, form };
    const hint = advice`Leave the column its own type, or give it text with ${option('map')}.`;
    throw misfit(mask, 'the job converts it to a type that the masked values do not have', hint);
  });
  return {
    expressions: fields.map(({ reference, sql }, index) => (masked[index] ? `${reference}::text` : sql)),
    mask: masked.some(Boolean) ? rowMasker(masked) : (batch) => batch,
  };
}
