import type { ChType } from '../../model/ch-type.ts';
import { type Printer, printAscii, printHexByte } from './printer.ts';

/** A UUID is kept as two little-endian halves. */
export const printUuid: Printer = ({ bytes }, row, out) => {
  for (let index = 0; index < 16; index++) {
    if (index >= 4 && index <= 10 && index % 2 === 0) out.byte(0x2d);
    printHexByte(out, bytes[row * 16 + (index ^ 7)]!);
  }
};

const printIpv4: Printer = ({ bytes }, row, out) => {
  printAscii(out, `${bytes[row * 4 + 3]}.${bytes[row * 4 + 2]}.${bytes[row * 4 + 1]}.${bytes[row * 4]}`);
};

/** A URL's host is the address in its shortest form, between brackets. */
const printIpv6: Printer = ({ bytes }, row, out) => {
  const groups = bytes.toString('hex', row * 16, row * 16 + 16).replace(/.{4}(?!$)/g, '$&:');
  printAscii(out, new URL(`http://[${groups}]`).hostname.slice(1, -1));
};

export function addressPrinter(type: ChType): Printer {
  return type.kind === 'IPv4' ? printIpv4 : printIpv6;
}
