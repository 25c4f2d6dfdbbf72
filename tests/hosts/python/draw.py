"""Prints IDs until it is killed: python draw.py STORE NAME"""

import os
import sys

import seqmark

store, name = sys.argv[1:]
for value in seqmark.open(store).iter(name):
    os.write(1, b"%d\n" % value)
