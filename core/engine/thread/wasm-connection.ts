import type { Channels, Connection } from './protocol.ts';
import { WasmFiles } from './wasm-files.ts';
import { loadChdbModule } from './wasm-module.ts';

export async function connectWasm(channels: Channels): Promise<Connection> {
  const chdb = await loadChdbModule();
  const files = new WasmFiles(chdb.FS, channels);

  function allocate(text: string): Disposable & { pointer: bigint } {
    const bytes = Buffer.from(`${text}\0`);
    const address = chdb._malloc(bytes.length);
    chdb.HEAPU8.set(bytes, address);
    return { pointer: BigInt(address), [Symbol.dispose]: () => chdb._free(address) };
  }

  function throwIfFailed(result: bigint): void {
    const message = chdb.UTF8ToString(Number(chdb._chdb_wasm_result_error(result)));
    if (message) throw new Error(files.explain(message));
  }

  /** Copies a result's bytes out of the heap and frees it. */
  function consume(result: bigint): Uint8Array {
    try {
      throwIfFailed(result);
      const start = Number(chdb._chdb_wasm_result_buffer(result));
      return chdb.HEAPU8.slice(start, start + Number(chdb._chdb_wasm_result_length(result)));
    } finally {
      chdb._chdb_wasm_free_result(result);
    }
  }

  const formats = { Native: allocate('Native').pointer, Null: allocate('Null').pointer };
  const handle = chdb._chdb_wasm_connect(allocate('').pointer);

  return {
    mount: (mount) => files.mount(mount),
    query(sql, format): Uint8Array {
      using text = allocate(sql);
      return consume(chdb._chdb_wasm_query_conn(handle, text.pointer, formats[format]));
    },
    *stream(sql: string): Generator<Uint8Array> {
      using text = allocate(sql);
      const stream = chdb._chdb_wasm_stream_start(handle, text.pointer, formats.Native);
      try {
        throwIfFailed(stream);
        for (;;) {
          const bytes = consume(chdb._chdb_wasm_stream_fetch(handle, stream));
          if (bytes.length === 0) return;
          yield bytes;
        }
      } finally {
        chdb._chdb_wasm_stream_cancel(handle, stream);
        chdb._chdb_wasm_free_result(stream);
      }
    },
    close: () => chdb._chdb_wasm_close_conn(handle),
  };
}
