/** Each suite is a list of jobs. A job's `race` gives Sluice's command and a peer's; its `rows` replace `--rows`. */
export const SUITES = {
  main: async () => (await import('./main-suite.ts')).MAIN,
  jobs: async () => (await import('./jobs-suite.ts')).JOBS,
  features: async () => (await import('./features-suite.ts')).FEATURES,
  wide: async () => (await import('./wide-suite.ts')).WIDE,
  nightly: async () => (await import('./nightly-suite.ts')).NIGHTLY,
  scale: async () => (await import('./scale-suite.ts')).SCALE,
};
