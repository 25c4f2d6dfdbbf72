"""Forks and signals, which can come between any two steps of a draw."""

import ctypes
import gc
import multiprocessing
import os
import pickle
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
import seqmark
from conftest import TOKEN, assert_rising_and_unique

BEFORE_THE_FORK = []


def draw_in_each_way(_):
    return [[draw() for _ in range(100)] for draw in BEFORE_THE_FORK]


@pytest.mark.parametrize("settings", [{}, {"block_size": 1_000}, {"kind": "time"}])
def test_a_forking_pool_repeats_nothing_even_while_a_thread_draws(ids, home, settings):
    ids.create("a", **settings)
    ids.create("busy", block_size=1)
    # Nothing else refers to the last one's allocator.
    iterators = [ids.iter("a"), seqmark.open(home.store).iter("a")]
    BEFORE_THE_FORK[:] = [lambda: ids.next("a"), *(values.__next__ for values in iterators)]
    drawn, stop = draw_in_each_way(None), threading.Event()
    gc.collect()
    with ThreadPoolExecutor(1) as threads:
        busy = threads.submit(lambda: [ids.next("busy") for _ in iter(stop.is_set, True)])
        try:
            with multiprocessing.get_context("fork").Pool(4, maxtasksperchild=1) as pool:
                tasks = pool.map_async(draw_in_each_way, range(8), chunksize=1).get(120)
                forked = [pool.apply_async(draw_busy).get(60) for _ in range(3)]
        finally:
            stop.set()
    assert_rising_and_unique(
        [*drawn, *(way for task in tasks for way in task), *draw_in_each_way(0)]
    )
    assert_rising_and_unique([busy.result(), forked])


def in_a_child(fork, draw):
    """What `draw` gives there, or the message of its error."""
    reading, writing = os.pipe()
    if (child := fork()) == 0:
        try:
            os.write(writing, pickle.dumps(draw()))
        except seqmark.Error as error:
            os.write(writing, pickle.dumps(str(error)))
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        told = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(told)


@pytest.mark.parametrize("first", range(3))
def test_a_fork_from_c_which_runs_no_hook_repeats_nothing(home, first):
    ids = seqmark.open(home.serve()[1], token=TOKEN)
    ids.create("a", block_size=1_000)
    ways = [lambda: ids.next("a"), ids.iter("a").__next__, lambda: ids.next_block("a", 2)[1]]

    def draw():
        return [[way() for _ in range(20)] for way in ways[first:] + ways[:first]]

    assert_rising_and_unique([*draw(), *in_a_child(ctypes.PyDLL(None).fork, draw), *draw()])


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_fork_that_a_signal_kept_from_waiting_issues_nothing(home):
    ids = seqmark.open(home.store, create=True)
    ids.create("a", block_size=1_000)
    ids.create("stuck")
    values = ids.iter("a")
    assert list(islice(values, 20)) == list(range(1, 21))
    rival = subprocess.Popen([sys.executable, "-c", HOLD_THE_LOCK, home.store], stdout=-1)
    home.children.append(rival)
    rival.stdout.readline()
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with ThreadPoolExecutor(1) as threads:
        threads.submit(ids.next, "stuck")
        while not seqmark._file._open_now:
            time.sleep(0.001)
        signal.setitimer(signal.ITIMER_REAL, 1)
        told = in_a_child(os.fork, values.__next__)
        rival.kill()
    signal.signal(signal.SIGALRM, before)
    assert ("forked while" in told, next(values)) == (True, 21)


HOLD_THE_LOCK = """import sqlite3, sys, time
held = sqlite3.connect(sys.argv[1]).execute("BEGIN IMMEDIATE")
print(flush=True)
time.sleep(600)"""


def draw_busy():
    [ids] = [cell.cell_contents for cell in BEFORE_THE_FORK[0].__closure__]
    return ids.next("busy")


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_signals_whose_handlers_raise_repeat_nothing(home):
    ids, drawn, dice, interruptions = seqmark.open(home.store, create=True), [], random.Random(1), 0
    ids.create("a", block_size=3)
    values = ids.iter("a")
    is_armed = False

    def interrupt(*_):
        nonlocal is_armed
        is_armed = False
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, interrupt)
    while interruptions < 200:
        try:
            is_armed = True
            signal.setitimer(signal.ITIMER_REAL, dice.uniform(0.000_1, 0.02))
            # Python swallows an exception that is raised in a finalizer.
            while is_armed:
                drawn.append(next(values) if interruptions % 2 else ids.next("a"))
        except KeyboardInterrupt:
            interruptions += 1
    signal.signal(signal.SIGALRM, before)
    assert_rising_and_unique([sorted(drawn), [ids.next("a")], [int(home.run("next a"))]])
