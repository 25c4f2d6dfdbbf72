"""A FastAPI application that draws from the command's store."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import seqmark
from fastapi import FastAPI, Request


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, seqmark.AsyncIds]]:
    async with await seqmark.open_async() as ids:
        yield {"ids": ids}


app = FastAPI(lifespan=lifespan)


@app.get("/next/{name}")
async def draw(name: str, request: Request) -> int:
    ids: seqmark.AsyncIds = request.state.ids
    return await ids.next(name)
