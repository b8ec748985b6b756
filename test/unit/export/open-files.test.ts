import { expect, test } from 'vitest';
import { OpenFiles } from '../../../core/sinks/files/open-files.ts';

test("one writer's failure stops the rows, and the other writers end with an error", async () => {
  const endings = {};
  async function write(folder, blocks) {
    try {
      for await (const { rows } of blocks) if (folder === 'b' && rows === 2) throw new Error('The disk is full.');
      endings[folder] = 'whole';
    } catch (error) {
      endings[folder] = 'failed';
      throw error;
    }
  }
  async function fill() {
    await using open = new OpenFiles(2, write);
    for (let rows = 1; rows < 9; rows++) for (const folder of 'ab') await open.take({ folder, block: { rows } });
  }
  await expect(fill()).rejects.toThrow('The disk is full.');
  expect(endings).toEqual({ a: 'failed', b: 'failed' });
});
