import { writeFileSync } from 'node:fs';

// Writes assets/sample.csv: a month of invented readings from river gauges. The same seed gives the same file.

const DAYS = 30;
const READINGS_A_DAY = 8;
const START = Date.UTC(2026, 2, 1);
const HOUR = 3_600_000;

const STATIONS = [
  { code: '00417', name: 'Alder Weir', level: 1.2, sensor: { type: 'radar', depth_m: 4 } },
  { code: '00952', name: 'Mühlbach Lock', level: 2.1, sensor: { type: 'float', depth_m: 6 } },
  { code: '01306', name: 'Heron Reach', level: 0.8, sensor: { type: 'pressure', depth_m: 3 } },
  { code: '02288', name: 'Écluse du Pré', level: 1.7, sensor: { type: 'radar', depth_m: 5 } },
  { code: '07031', name: "Miller's Ford", level: 0.5, sensor: { type: 'float', depth_m: 2 } },
];
const NOTES = [
  'Debris cleared',
  'Sensor cleaned, recalibrated',
  'Heavy rain upstream',
  'Ice on the gauge',
  'Checked by hand',
];

/** The Park-Miller generator. */
function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

function cell(value: string | number | boolean): string {
  return /[",]/.test(String(value)) ? `"${String(value).replaceAll('"', '""')}"` : String(value);
}

const random = seeded(20_260_301);
const lines = ['reading_id,station_code,station,measured_at,level_m,flow_m3s,water_c,gate_open,sensor,note'];
let flood = 0;
for (let step = 0; step < DAYS * READINGS_A_DAY; step++) {
  const hours = (step * 24) / READINGS_A_DAY;
  flood = flood * 0.88 + (random() < 0.06 ? random() : 0);
  for (const { code, name, level: usual, sensor } of STATIONS) {
    const level = usual * (1 + flood * 0.6 + (random() - 0.5) * 0.08);
    const warmth = 6 + hours / 200 - 1.5 * Math.cos((hours / 12) * Math.PI) + random();
    const row = [
      lines.length,
      code,
      name,
      new Date(START + hours * HOUR).toISOString().replace('.000', ''),
      level.toFixed(2),
      (9.4 * level ** 1.5).toFixed(3),
      random() < 0.04 ? '' : warmth.toFixed(1),
      flood > 0.3,
      JSON.stringify({ ...sensor, battery: Math.round(98 - hours / 30 - random() * 3) }),
      random() < 0.12 ? NOTES[Math.floor(random() * NOTES.length)]! : '',
    ];
    lines.push(row.map(cell).join(','));
  }
}
writeFileSync(new URL('../assets/sample.csv', import.meta.url), `${lines.join('\n')}\n`);
