"""What the package's tests share: a private folder, and real processes in it."""

import contextlib
import os
import pickle
import socket
import subprocess

import pytest
import seqmark

TOKEN = "an-admin-token-for-the-tests"


@contextlib.contextmanager
def refused(code, cause=None):
    with pytest.raises(seqmark.Error, match=cause) as raised:
        yield
    assert pickle.loads(pickle.dumps(raised.value)).code == code


def assert_rising_and_unique(holders):
    assert all(drawn == sorted(drawn) for drawn in holders)
    assert len({value for drawn in holders for value in drawn}) == sum(map(len, holders)) > 0


class Site:
    def __init__(self, folder):
        self.folder, self.store, self.children = folder, folder / "seqmark.db", []
        self.env = {**os.environ, "SEQMARK_HOME": str(folder), "SEQMARK_ADMIN_TOKEN": TOKEN}

    def run(self, line):
        """What the command prints, or its complaint."""
        words = [os.environ["SEQMARK"], *line.split()]
        ran = subprocess.run(words, env=self.env, capture_output=True, text=True, check=False)
        return (ran.stderr if ran.returncode else ran.stdout).strip()

    def serve(self, *options):
        """The process and its URL."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        words = [os.environ["SEQMARK"], "serve", "--listen", address, *options]
        child = subprocess.Popen(words, env=self.env, stderr=subprocess.PIPE, text=True)
        self.children.append(child)
        line = next(line for line in child.stderr if "listening on http" in line)
        return child, line.split("listening on ")[1].split()[0]


@pytest.fixture
def home(tmp_path):
    site = Site(tmp_path)
    yield site
    for child in site.children:
        child.kill()
        child.communicate()


@pytest.fixture(params=["file", "server"])
def ids(request, home):
    with seqmark.open(
        home.store if request.param == "file" else home.serve()[1], token=TOKEN, create=True
    ) as ids:
        yield ids
