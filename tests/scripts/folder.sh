#!/bin/sh
# seqmark-file.wasm under the stock wasmtime CLI. Each call is a new instance.
set -eu
mkdir ids
wasmtime run --dir ids --invoke 'create("orders", {start: 100})' seqmark-file.wasm >/dev/null
wasmtime run --dir ids --invoke 'next-value("orders")' seqmark-file.wasm     # ok(100)
wasmtime run --dir ids --invoke 'next-block("orders", 50)' seqmark-file.wasm # ok({first: 101, step: 1, count: 50})
wasmtime run --dir ids --invoke 'current-value("orders")' seqmark-file.wasm  # none

# --invoke exits with 0 even when it prints err(...). The command form has an exit status.
wasmtime run --dir ids seqmark-file.wasm next orders                         # 151
wasmtime run --dir ids seqmark-file.wasm next odrers || echo failed          # failed
