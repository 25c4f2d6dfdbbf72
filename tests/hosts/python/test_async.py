import asyncio
import inspect
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlopen

import pytest
import seqmark
from conftest import TOKEN


def test_every_call_is_awaited():
    calls = [name for name in vars(seqmark.Ids) if not name.startswith("_")]
    assert len(calls) > 15
    for call in (getattr(seqmark.AsyncIds, name) for name in calls):
        assert inspect.iscoroutinefunction(call) or inspect.isasyncgenfunction(call)


def test_tasks_share_a_sequence_and_a_ledger(ids):
    async def main(ids):
        await ids.create("a", block_size=7)
        drawn = await asyncio.gather(*(ids.next("a") for _ in range(100)))
        assert sorted(drawn) == [*range(1, 101)]
        assert await anext(ids.iter("a")) == 101
        await ids.create("inv", ledger=True)
        await asyncio.gather(*(ids.issue("inv", key=key) for key in "abcabc"))
        assert sorted([line.key async for line in ids.ledger("inv")]) == [*"abc"]
        for name, code in (("unknown", "not-found"), ([], "invalid")):
            with pytest.raises(seqmark.Error) as caught:
                await ids.next(name)
            assert caught.value.code == code

    asyncio.run(main(seqmark.AsyncIds(ids)))


def test_a_frozen_server_holds_up_neither_the_loop_nor_its_threads(home):
    server, url = home.serve()

    async def main():
        ids = await seqmark.open_async(url, token=TOKEN, timeout=60)
        await ids.create("a", block_size=1)
        server.send_signal(signal.SIGSTOP)
        waiting = [asyncio.create_task(ids.next("a")) for _ in range(100)]
        await asyncio.sleep(0.1)
        assert await asyncio.wait_for(asyncio.to_thread(str, 1), 30) == "1"
        assert not any(task.done() for task in waiting)
        waiting.pop(0).cancel()
        server.send_signal(signal.SIGCONT)
        assert len(set(await asyncio.gather(*waiting))) == 99

    asyncio.run(main())


def test_under_fastapi(home):
    server, url = home.serve()
    home.run("create held --block-size 100")
    home.run("create each --block-size 1")
    with socket.create_server(("127.0.0.1", 0)) as door, ThreadPoolExecutor(60) as clients:
        words = [sys.executable, "-m", "uvicorn", "--fd", str(door.fileno()), "fastapi_site:app"]
        env = {**home.env, "SEQMARK_STORE": url, "SEQMARK_TOKEN": TOKEN}
        home.children.append(
            subprocess.Popen(words, env=env, cwd=Path(__file__).parent, pass_fds=[door.fileno()])
        )

        def draw(name):
            with urlopen(f"http://127.0.0.1:{door.getsockname()[1]}/next/{name}", None, 120) as got:
                return int(got.read())

        assert [draw("held"), draw("each")] == [1, 1]
        server.send_signal(signal.SIGSTOP)
        waiting = [clients.submit(draw, "each") for _ in range(50)]
        assert [draw("held") for _ in range(20)] == [*range(2, 22)]
        assert not any(request.done() for request in waiting)
        server.send_signal(signal.SIGCONT)
        assert len({request.result() for request in waiting} - {1}) == 50
