/** A type that every server has under the same OID. */
export interface Builtin {
  /** `pg_type.typname`. */
  name: string;
  oid: number;
  arrayOid: number;
  /** The name as `format_type` spells it, then the other names that SQL has for it. */
  spellings: string[];
}

const ROWS: [name: string, oid: number, arrayOid: number, ...spellings: string[]][] = [
  ['bool', 16, 1000, 'boolean'],
  ['int2', 21, 1005, 'smallint'],
  ['int4', 23, 1007, 'integer', 'int'],
  ['int8', 20, 1016, 'bigint'],
  ['float4', 700, 1021, 'real'],
  ['float8', 701, 1022, 'double precision', 'float'],
  ['numeric', 1700, 1231, 'numeric', 'decimal', 'dec'],
  ['money', 790, 791],
  ['text', 25, 1009],
  ['varchar', 1043, 1015, 'character varying', 'char varying'],
  ['bpchar', 1042, 1014, 'character', 'char'],
  ['name', 19, 1003],
  ['char', 18, 1002, '"char"'],
  ['bytea', 17, 1001],
  ['date', 1082, 1182],
  ['time', 1083, 1183, 'time without time zone'],
  ['timetz', 1266, 1270, 'time with time zone'],
  ['timestamp', 1114, 1115, 'timestamp without time zone'],
  ['timestamptz', 1184, 1185, 'timestamp with time zone'],
  ['interval', 1186, 1187],
  ['uuid', 2950, 2951],
  ['json', 114, 199],
  ['jsonb', 3802, 3807],
  ['jsonpath', 4072, 4073],
  ['xml', 142, 143],
  ['inet', 869, 1041],
  ['cidr', 650, 651],
  ['macaddr', 829, 1040],
  ['macaddr8', 774, 775],
  ['bit', 1560, 1561],
  ['varbit', 1562, 1563, 'bit varying'],
  ['point', 600, 1017],
  ['lseg', 601, 1018],
  ['path', 602, 1019],
  ['box', 603, 1020],
  ['polygon', 604, 1027],
  ['line', 628, 629],
  ['circle', 718, 719],
  ['oid', 26, 1028],
  ['xid8', 5069, 271],
  ['oid8', 6437, 6442],
  ['pg_lsn', 3220, 3221],
  ['tsvector', 3614, 3643],
  ['tsquery', 3615, 3645],
  ['int4range', 3904, 3905],
  ['int8range', 3926, 3927],
  ['numrange', 3906, 3907],
  ['daterange', 3912, 3913],
  ['tsrange', 3908, 3909],
  ['tstzrange', 3910, 3911],
  ['int4multirange', 4451, 6150],
  ['int8multirange', 4536, 6157],
  ['nummultirange', 4532, 6151],
  ['datemultirange', 4535, 6155],
  ['tsmultirange', 4533, 6152],
  ['tstzmultirange', 4534, 6153],
];

export const BUILTINS: readonly Builtin[] = ROWS.map(([name, oid, arrayOid, ...spellings]) => ({
  name,
  oid,
  arrayOid,
  spellings: spellings.length > 0 ? spellings : [name],
}));
