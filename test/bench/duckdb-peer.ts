/** DuckDB as a command: runs the SQL that it is given. */
import { DuckDBInstance } from '@duckdb/node-api';

const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
await (await instance.connect()).run(process.argv[2]);
