/** The commands that always need a worker. They are apart from its tasks, so that the host is built without those. */
const JOB_COMMANDS = ['import', 'export', 'convert', 'copy', 'run', 'query', 'inspect', 'ls', 'sql'] as const;

export type JobCommand = (typeof JOB_COMMANDS)[number];

export function isJobCommand(word: string): word is JobCommand {
  return JOB_COMMANDS.some((command) => command === word);
}
