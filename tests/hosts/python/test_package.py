import contextlib
import datetime
import os
import pickle
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
import seqmark
from conftest import TOKEN, assert_rising_and_unique, refused


def test_ids_past_2_to_the_53_are_exact_and_the_command_carries_on(ids, home):
    start = 2**63 - 7
    made = ids.create("Wide/é?", start=start, step=2, block_size=1, warn_at=start + 1)
    assert (made.next, made.left, made.block_size, made.warn_at) == (start, 4, 1, start + 1)
    assert ids.next("wide/É?") == start
    assert list(ids.next_block("Wide/é?", 2)) == [start + 2, start + 4]
    assert home.run("next Wide/é?") == str(start + 6)
    ids.create("down", start=-start, step=-1)
    assert list(islice(ids.iter("down"), 8)) == list(range(-start, -(2**63) - 1, -1))


def test_errors_carry_the_wits_codes(ids):
    ids.create("a", min=0, start=1, max=1)
    ids.next("a")
    for code, call in [
        ("not-found", lambda: ids.next("missing")),
        ("already-exists", lambda: ids.create("A")),
        ("exhausted", lambda: ids.next("a")),
        ("would-reissue", lambda: ids.restart("a", allow_reuse=False)),
        ("invalid", lambda: ids.create("b", stepp=2)),
        ("invalid", lambda: ids.create("b", start=1.5)),
        ("invalid", lambda: ids.create("b", start=2**63)),
        ("invalid", lambda: ids.create("b", start=object())),
        ("invalid", lambda: ids.advance("a")),
        ("invalid", lambda: ids.next_block("a", "3")),
        ("invalid", lambda: seqmark.open(None)),
        ("invalid", lambda: seqmark.open("127.0.0.1:8282")),
        ("invalid", lambda: seqmark.open("http://127.0.0.1:1", token=TOKEN, timeout=None)),
        ("denied", lambda: ids.alter("a", paused=True, max=9) and ids.next("a")),
    ]:
        with refused(code):
            call()
    for name in ["", "..", " a", "\ud800", 7, []]:
        for method in (ids.next, ids.iter, ids.describe, ids.delete):
            with refused("invalid"):
                method(name)
    for count in (0, -1, 2**41, 2**64 + 1):
        with refused("invalid"):
            ids.next_block("a", count)
    with pytest.raises(TypeError, match="same IDs"):
        pickle.dumps(ids)


def test_an_iterator_never_ends_in_silence_and_goes_on_after_an_error(ids):
    ids.create("a", max=3)
    values = ids.iter("a")
    assert list(islice(values, 3)) == [1, 2, 3]
    for _ in range(3):
        with refused("exhausted"):
            next(values)
    ids.alter("a", max=9)
    assert list(islice(values, 3)) == [4, 5, 6]


def test_a_change_drops_the_ids_that_are_held(ids):
    assert [ids.create_if_missing("a", block_size=size).block_size for size in (100, 5)] == [
        100
    ] * 2
    values = ids.iter("A")
    assert [next(values), next(values), ids.next("a"), ids.next("a")] == [1, 2, 4, 5]
    assert (list(ids.next_block("a", 2)), ids.next("a")) == ([7, 8], 9)
    ids.advance("a", past=5_000)
    assert [next(values), ids.next("a"), next(values)] == [5_001, 5_002, 5_003]
    ids.drop_all()
    assert next(values) == 5_101
    ids.create("b")
    ids.delete("a")
    assert [sequence.name for sequence in ids.list()] == ["b"]


def test_time_ordered_ids_rise_and_are_dropped_when_old(ids):
    ids.create("events", kind="time")
    values = ids.iter("events")
    assert_rising_and_unique([list(islice(values, 5_000)), [ids.next("events") for _ in range(99)]])
    time.sleep(2.1)
    before_ms = time.time() * 1_000
    for value in (next(values), ids.next("events")):
        assert (value >> 22) + 1_288_834_974_657 > before_ms - 2_000


@pytest.mark.parametrize(("size", "count"), [(1, 20), (50, 500), ("auto", 50_000)])
def test_threads_share_an_allocator_and_even_an_iterator(ids, size, count):
    ids.create("a", block_size=size)
    shared = ids.iter("a")
    ways = [
        lambda: [ids.next("a") for _ in range(count)],
        lambda: list(islice(ids.iter("a"), count)),
        lambda: sorted(islice(shared, count)),
    ]
    with ThreadPoolExecutor(9) as pool:
        drawn = list(pool.map(lambda way: way(), ways * 3))
    assert_rising_and_unique(drawn)
    assert {len(values) for values in drawn} == {count}


def freeze(child):
    """Stops it between writes, since SQLite's lock would otherwise hold the other servers up."""
    while True:
        child.send_signal(signal.SIGSTOP)
        os.waitpid(child.pid, os.WUNTRACED)
        with open("/proc/locks") as locks:
            if f" WRITE {child.pid} " not in locks.read():
                return
        child.send_signal(signal.SIGCONT)
        time.sleep(0.05)


def test_a_frozen_server_is_left_for_the_next_and_another_store_is_refused(home):
    seqmark.open(home.folder / "other.db", create=True)
    servers = [home.serve(), home.serve(), home.serve("--store", home.folder / "other.db")]
    ids = seqmark.open(",".join(url for _, url in servers), token=TOKEN, timeout=1)
    ids.create("a", block_size=1)
    freeze(servers[0][0])
    with refused("unavailable", "may have been made"):
        ids.alter("a", description="late")
    assert ids.next("a") == 1
    for child, _ in servers[:2]:
        child.kill()
    with refused("unavailable", "has another store"):
        ids.next("a")
    with refused("denied"):
        seqmark.open(servers[2][1], token="wrong").next("a")
    for url in ["http://", "http://me:pw@127.0.0.1", "postgres://127.0.0.1/db", "http://a:b"]:
        with refused("invalid"):
            seqmark.open(url, token=TOKEN)


def test_https_is_checked(home, monkeypatch):
    key, certificate = home.folder / "key.pem", home.folder / "cert.pem"
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True)
    _, url = home.serve("--tls-cert", certificate, "--tls-key", key)
    with refused("unavailable", "CERTIFICATE_VERIFY_FAILED"):
        seqmark.open(url, token=TOKEN).create("a")
    monkeypatch.setenv("SEQMARK_CA_CERT", str(certificate))
    assert seqmark.open(url, token=TOKEN).create("a").next == 1


def test_a_file_that_has_gone_back_is_noticed_until_it_is_recovered(home):
    ids = seqmark.open(home.store, create=True)
    ids.create("a", block_size=1)
    shutil.copy(home.store, home.folder / "old")
    assert ids.next("a") == 1
    shutil.copy(home.folder / "old", home.store)
    with refused("store-rewound", "recover"):
        seqmark.open(home.store).next("a")
    assert "recover" in home.run("next a")
    rehearsed = ids.recover(margin_for={"a*": 20}, dry_run=True)
    assert rehearsed.sequences == [seqmark.Skip("a", "20", "2", "22")]
    assert ids.recover(10).moved == 1
    assert (ids.next("a"), home.run("next a")) == (12, "13")
    # The command shares its witness, so there is nobody else to hear from.
    shutil.copy(home.folder / "old", home.store)
    assert (ids.recover().moved, ids.next("a")) == (0, 14)


def test_a_deleted_file_is_made_again_only_if_reuse_is_allowed(home):
    def first(**options):
        with seqmark.open(home.store, create=True, **options) as ids:
            ids.create("a")
            return ids.next("a")

    assert first() == 1
    home.store.unlink()
    with refused("store-rewound", "which is gone"):
        first()
    assert "which is gone" in home.run("init")
    assert os.listdir(home.folder) == []
    assert first(allow_reuse=True) == 1


def test_a_witness_that_cannot_be_written_counts_as_missing(home, monkeypatch):
    (home.folder / "file").touch()
    monkeypatch.setenv("SEQMARK_WITNESS", str(home.folder / "file"))
    with pytest.warns(RuntimeWarning, match="witness counts as missing"):
        ids = seqmark.open(home.store, create=True)
    ids.create("a")
    assert ids.next("a") == 1


def test_only_create_makes_a_file_and_never_over_what_is_there(home):
    for call in ("next", "create", "create_if_missing"):
        with refused("not-found", "seqmark init"):
            getattr(seqmark.open(home.store), call)("a")
    for text in (":memory:", "host=db password=x", "~/ids.db", "$DATA/ids.db", "file:ids.db", ""):
        with refused("invalid", "seems to be"):
            seqmark.open(text, create=True)
    assert os.listdir(home.folder) == []
    with contextlib.closing(sqlite3.connect(home.folder / "theirs.db")) as theirs:
        theirs.execute("CREATE TABLE t (a)")
    for file, text in {"empty.db": "", "text.db": "x" * 999, "gone.db-wal": "log"}.items():
        (home.folder / file).write_text(text)
    for file, cause in {
        "theirs.db": "another program's",
        "empty.db": "is empty",
        "text.db": "not a database",
        "gone.db": "its log",
        ".": "folder",
    }.items():
        with refused("other", cause):
            seqmark.open(home.folder / file, create=True).create("a")
    odd = home.folder / "a?mode=memory #%20é.db"
    seqmark.open(odd, create=True).create("a")
    assert (odd.is_file(), (home.folder / "gone.db-wal").read_text()) == (True, "log")


def test_with_no_path_it_opens_the_commands_store_from_any_folder(home, monkeypatch):
    monkeypatch.setenv("SEQMARK_HOME", str(home.folder))
    for expected, folder in enumerate([home.folder, home.folder.parent], start=1):
        monkeypatch.chdir(folder)
        ids = seqmark.open()
        ids.create_if_missing("a", block_size=1)
        assert ids.next("a") == expected
    assert home.run("next a") == "3"
    home.store.unlink()
    with refused("not-found", "no store"):
        ids.create_if_missing("a")
    monkeypatch.setenv("SEQMARK_STORE", str(home.store))
    with refused("not-found", "no store"):
        seqmark.open().create_if_missing("a")


def test_sqlite_is_called_as_python_3_15_wants_and_never_copies_its_log_by_itself(
    home, monkeypatch
):
    connect, settings = sqlite3.connect, set()

    class Watched(sqlite3.Connection):
        def close(self):
            if self.execute("PRAGMA journal_mode").fetchone() == ("wal",):
                settings.add(self.execute("PRAGMA wal_autocheckpoint").fetchone())
            super().close()

    monkeypatch.setattr(
        sqlite3, "connect", lambda file, **named: connect(file, factory=Watched, **named)
    )
    ids = seqmark.open(home.store, create=True)
    ids.create("a", block_size=1, description="x" * 2_000)
    # While another program has it open, closing does not empty the log.
    rival = subprocess.Popen([sys.executable, "-c", KEEP_IT_OPEN, home.store], stdout=-1)
    home.children.append(rival)
    rival.stdout.readline()
    sizes = [ids.next("a") and os.path.getsize(f"{home.store}-wal") for _ in range(2_500)]
    assert settings == {(0,)}
    assert sizes[-1] < max(sizes) < 9 << 20


KEEP_IT_OPEN = """import sqlite3, sys, time
held = sqlite3.connect(sys.argv[1])
held.execute("SELECT * FROM seqmark_store").fetchall()
print(flush=True)
time.sleep(600)"""


def test_numbers_have_their_format_and_scattered_ids_fill_their_range(ids):
    ids.create("a", format="A-{n:3}")
    assert (ids.next_number("a"), ids.next("a")) == ("A-001", 2)
    ids.create("yearly", format="{year}-{n}", reset="yearly")
    assert ids.next_number("yearly") == f"{time.gmtime().tm_year}-1"
    with refused("invalid", "resets"):
        ids.next("yearly")
    assert ids.create("pins", kind="scattered", min=100, max=999).kind == "scattered"
    with refused("invalid", "scattered"):
        ids.next_block("pins", 2)
    drawn = [ids.next("pins"), *islice(ids.iter("pins"), 899)]
    assert drawn != sorted(drawn) == list(range(100, 1000))
    ids.create("events", kind="time", bits=53)
    assert ids.next("events") < 2**53


def test_invoices_carry_on_and_go_by_their_dates(ids):
    made = ids.create(
        "inv", format="{end-yy}/{n}", ledger=True, reset="yearly", year_starts="04-01"
    )
    assert (made.year_starts, made.closed_through) == ("04-01", None)
    ids.advance("inv", past="21/30", reason="moved")
    day = datetime.date(2021, 3, 31)
    assert ids.issue("inv", key="a", date=day) == seqmark.Entry("21/31", day, None)
    assert "dated 2021-03-31" in ids.issue("inv", key="a", date="2021-04-01").note
    assert ids.next_number("inv", key="b", date="2021-04-01") == "22/1"
    assert ids.alter("inv", closed_through="2020").closed_through == "2021-03-31"
    with refused("invalid", "closed"):
        ids.issue("inv", key="c", date=day)
    with refused("invalid", "is no date"):
        ids.issue("inv", key="c", date=datetime.datetime(2021, 5, 5, 23))
    lines = [(line.fate, line.reason, line.date) for line in ids.ledger("inv", period=2020)]
    assert lines == [("earlier", "moved", None), ("issued", None, day)]
    assert ids.ledger_totals("inv", since=day)["issued"] == 2


def test_a_ledger_gives_a_key_one_number_and_accounts_for_all(ids):
    ids.create("inv", format="N{n}", ledger=True)
    with refused("invalid", "key"):
        ids.next_number("inv")
    assert [ids.next_number("inv", key=key) for key in "aba"] == ["N1", "N2", "N1"]
    assert ids.void("inv", "N2", reason="a slip").reason == "a slip"
    ids.advance("inv", to=10)
    assert [(line.fate, line.number, line.count, line.key) for line in ids.ledger("inv")] == [
        ("issued", "N1", 1, "a"),
        ("voided", "N2", 1, "b"),
        ("skipped", "N3", 7, None),
    ]
