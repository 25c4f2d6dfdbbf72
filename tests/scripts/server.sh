#!/bin/sh
# seqmark-http.wasm under the stock wasmtime CLI, against the server in SEQMARK_URL.
set -eu
ids() { wasmtime run -S http --env SEQMARK_URL --env SEQMARK_TOKEN "$@"; }

ids seqmark-http.wasm create orders --start 100
ids seqmark-http.wasm next orders                         # 100
ids --invoke 'next-value("orders")' seqmark-http.wasm     # ok(101)
ids --invoke 'next-block("orders", 50)' seqmark-http.wasm # ok({first: 102, step: 1, count: 50})
ids seqmark-http.wasm advance orders --past 5000
ids seqmark-http.wasm next orders                         # 5001
ids seqmark-http.wasm next odrers || echo failed          # failed
