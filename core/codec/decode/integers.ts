import { getInt64, setInt64 } from '../wire/integers.ts';

/** The integer types of the wire. */
export const INTEGERS = {
  bool: { width: 1, signed: false },
  int2: { width: 2, signed: true },
  int4: { width: 4, signed: true },
  int8: { width: 8, signed: true },
  oid: { width: 4, signed: false },
  xid8: { width: 8, signed: false },
} as const;
type IntegerName = keyof typeof INTEGERS;

export function isIntegerName(name: string): name is IntegerName {
  return name in INTEGERS;
}

/** A result that is not a safe integer only says that `getBig` is needed. */
export function getSmall(name: IntegerName, view: DataView, at: number): number {
  switch (name) {
    case 'bool':
      return view.getUint8(at);
    case 'int2':
      return view.getInt16(at);
    case 'int4':
      return view.getInt32(at);
    case 'oid':
      return view.getUint32(at);
    default:
      return name === 'xid8' && view.getInt8(at) < 0 ? Infinity : getInt64(view, at);
  }
}

export function getBig(name: IntegerName, view: DataView, at: number): bigint {
  if (name === 'int8') return view.getBigInt64(at);
  return name === 'xid8' ? view.getBigUint64(at) : BigInt(getSmall(name, view, at));
}

/** Stores a safe integer in `width` little-endian bytes, which are zero beforehand. */
export function setSmall(out: DataView, at: number, width: number, value: number): void {
  if (width === 4) out.setInt32(at, value, true);
  else if (width === 2) out.setInt16(at, value, true);
  else if (width === 1) out.setInt8(at, value);
  else {
    setInt64(out, at, value, true);
    if (value < 0) for (let word = 8; word < width; word += 4) out.setInt32(at + word, -1);
  }
}

export function setBig(out: DataView, at: number, width: number, value: bigint): void {
  if (width < 8) setSmall(out, at, width, Number(value));
  else for (let word = 0; word < width; word += 8) out.setBigUint64(at + word, value >> BigInt(word * 8), true);
}
