"""What armwise's speed is stated against: an empty FastAPI route, and the textbook handler on Redis."""

import os
import uuid

import numpy as np
import redis.asyncio
from fastapi import FastAPI
from pydantic import BaseModel

ARMS = [f"arm-{number}" for number in range(20)]

app = FastAPI()
store = redis.asyncio.from_url(os.environ.get("BASELINE_REDIS_URL", "redis://127.0.0.1"))
rng = np.random.default_rng()


class Request(BaseModel):
    experiment: str


@app.post("/empty")
async def empty(request: Request) -> dict[str, str]:
    return {"arm": "a"}


@app.post("/textbook")
async def textbook(request: Request) -> dict[str, str]:
    counts = await store.hgetall(f"textbook:{request.experiment}")
    clicks = [int(counts.get(f"{arm}:clicks".encode(), 0)) for arm in ARMS]
    misses = [int(counts.get(f"{arm}:misses".encode(), 0)) for arm in ARMS]
    arm = ARMS[rng.beta(np.add(clicks, 1), np.add(misses, 1)).argmax()]
    decision_id = uuid.uuid4().hex
    await store.set(f"textbook:decision:{decision_id}", arm, ex=60)
    return {"decision_id": decision_id, "arm": arm}
