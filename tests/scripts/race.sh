#!/bin/sh
# Four processes race to create a sequence and draw from it. Prints the IDs that they got, in order.
set -eu
mkdir ids
for worker in 1 2 3 4; do
    for _ in 1 2 3; do
        wasmtime run --dir ids seqmark-file.wasm next orders --create -n 5
    done >"worker-$worker" &
done
wait
sort -n worker-*
