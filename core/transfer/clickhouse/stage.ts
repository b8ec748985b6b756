import { randomUUID } from 'node:crypto';
import { onServer, quoteChTable } from '../../clickhouse/catalog.ts';
import type { Block } from '../../codec/block.ts';
import { writeNative } from '../../codec/native/write.ts';
import { engineError } from '../../engine/errors.ts';
import { urlOf } from '../../engine/remote/client.ts';
import type { ClickHouseServer } from '../../engine/remote/server.ts';
import { queryText } from '../../engine/rows.ts';
import type { TaskContext } from '../../model/context.ts';
import { SluiceError } from '../../model/errors.ts';
import { parseTableName, spellTableName } from '../../model/table-name.ts';
import { recordLeftover, sweepJournal } from '../../stores/journal.ts';

const DROP_MILLISECONDS = 1000;

/** A hidden table beside the target that takes the rows until all are there. Disposing of it drops it. */
export class Stage implements AsyncDisposable {
  /** As SQL. */
  readonly name: string;
  private readonly server: ClickHouseServer;
  private readonly context: TaskContext;
  private forget: (() => Promise<void>) | undefined;

  constructor(target: string, server: ClickHouseServer, context: TaskContext) {
    const { schema = server.login.connection.database ?? 'default' } = parseTableName(target);
    this.name = quoteChTable(spellTableName({ schema, name: `_sluice_${randomUUID().replaceAll('-', '')}` }));
    this.server = server;
    this.context = context;
  }

  /** Also drops the stages that killed jobs left on this server. */
  async create(definition: string): Promise<void> {
    const database = `clickhouse://${urlOf(this.server.login.connection).host}`;
    await sweepJournal(async (leftover) => {
      if (leftover.kind !== 'table' || leftover.database !== database) return false;
      await this.run(`DROP TABLE IF EXISTS ${leftover.table}`);
      return true;
    }, this.context);
    this.forget = await recordLeftover({ kind: 'table', database, table: this.name }, this.context);
    await this.run(`CREATE TABLE ${this.name} ${definition}`);
  }

  /** Sends the blocks, and checks that the server took as many rows as were sent. */
  async fill(columns: string, blocks: AsyncIterable<Block>): Promise<number> {
    const { context } = this;
    const failures: unknown[] = [];
    let [rows, bytes] = [0, 0];
    async function* data(): AsyncGenerator<Uint8Array> {
      try {
        for await (const block of blocks) {
          rows += block.rows;
          bytes += block.origin?.bytes ?? 0;
          context.progress({ stage: 'copying', rows, bytes });
          if (block.rows > 0) yield writeNative(block);
        }
      } catch (error) {
        failures.push(error);
      }
    }
    const sql = `INSERT INTO ${this.name} (${columns}) FORMAT Native`;
    context.log({ level: 'debug', origin: 'chdb', message: sql });
    await this.server
      .execute({ sql, params: {}, settings: { async_insert: 0 } }, context.signal, data())
      .catch((error: unknown) => {
        failures.push(engineError(error, { sql }, { sql, secrets: [] }));
      });
    if (failures.length > 0) throw failures[0];

    const [[count] = []] = await queryText(onServer(this.server, context), {
      sql: `SELECT toString(count()) FROM ${this.name}`,
    });
    if (Number(count) === rows) return rows;
    throw new SluiceError(
      'verify_failed',
      `${rows} rows were sent, and ClickHouse holds ${count}.`,
      'The target is as it was. Run the job again.',
    );
  }

  async run(sql: string, signal = this.context.signal): Promise<void> {
    const context = onServer(this.server, { ...this.context, signal });
    await (await context.engine()).execute({ sql }, context);
  }

  /** If the server cannot be reached, the journal keeps the name for the next job. */
  async [Symbol.asyncDispose](): Promise<void> {
    if (!this.forget) return;
    await this.run(`DROP TABLE IF EXISTS ${this.name}`, AbortSignal.timeout(DROP_MILLISECONDS)).then(
      this.forget,
      () => {},
    );
  }
}
