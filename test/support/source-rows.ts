import { previewRows } from '../../core/codec/print/preview.ts';

/** A source's rows as previews spell them. */
export async function sourceRows(source, options?) {
  return (await Array.fromAsync(source.blocks(options))).flatMap((block) => previewRows(block));
}
