"""Load test of one dashboard server. Each tab is a websocket client that receives every frame and draws none."""

import asyncio
import json
import statistics
import struct
import time
import uuid
from collections.abc import Iterator
from typing import Any, Self
from urllib.request import Request, urlopen

import psutil
from harness import Row, start_dashboard
from lattice import create_timer
from websockets.asyncio.client import connect

TAB_COUNT, VISIT_COUNT = 30, 1000
LESSON_QUERY, EFFECT_ROUND = "lesson=nucleation", 600_000
"""At `EFFECT_ROUND`, the lesson's clusters cover most of the lattice."""
WARM_UP_ROUNDS, SAMPLE_SECONDS = 30_000, 20


class TabClient:
    """A websocket client that emulates a browser tab through Jupyter's widget protocol."""

    def __init__(self, address: str) -> None:
        self.frame = {"round": 0, "lastCommandId": 0}
        self._address, self._session_id = address, str(uuid.uuid4())
        self._headers = {"Cookie": f"solara-session-id={self._session_id}"}
        self._last_command_id = 0
        self._widget_id = asyncio.get_running_loop().create_future()
        self._frame_event = asyncio.Event()

    async def open(self, query: str) -> Self:
        path = f"jupyter/api/kernels/{self._session_id}/channels?session_id={self._session_id}"
        url = f"{self._address.replace('http', 'ws')}/{path}"
        self._socket = await connect(url, additional_headers=self._headers, max_size=None, open_timeout=60, proxy=None)
        self._receiver = asyncio.create_task(self._receive_messages())
        await self._send_to_kernel("comm_open", self._session_id, {}, target_name="solara.control")
        await self._send_to_kernel("comm_msg", self._session_id, {"method": "run", "args": {"path": "/"}})
        await self._send_to_widget(command="request_frame")
        await self.run_command("open_url", query=query)
        return self

    async def run_command(self, command: str, **arguments: Any) -> float:
        """Send `command`, and return the seconds until a frame acknowledges it."""
        start_time = time.perf_counter()
        self._last_command_id += 1
        await self._send_to_widget(command=command, id=self._last_command_id, **arguments)
        await self.wait_until("lastCommandId", self._last_command_id)
        return time.perf_counter() - start_time

    async def wait_until(self, key: str, min_value: int) -> None:
        while self.frame[key] < min_value:
            self._frame_event.clear()
            await self._frame_event.wait()

    async def close(self) -> None:
        self._receiver.cancel()
        await self._socket.close()
        url = f"{self._address}/_solara/api/close/{self._session_id}?session_id={self._session_id}"
        await asyncio.to_thread(urlopen, Request(url, b"", self._headers))

    async def _send_to_widget(self, **message: Any) -> None:
        data = {"method": "custom", "content": {"event": "postMessage", "data": message}}
        await self._send_to_kernel("comm_msg", await self._widget_id, data)

    async def _send_to_kernel(self, message_type: str, comm_id: str, data: Any, **fields: Any) -> None:
        header = {"msg_id": str(uuid.uuid4()), "msg_type": message_type}
        content = {"comm_id": comm_id, "data": data, **fields}
        await self._socket.send(json.dumps({"header": header, "channel": "shell", "content": content, "buffers": []}))

    async def _receive_messages(self) -> None:
        async for message in self._socket:
            text = message if isinstance(message, str) else message[slice(*struct.unpack("!2I", message[4:12]))]
            content = json.loads(text)["content"]
            data = content.get("data", {})
            if "postMessage" in (data.get("state", {}).get("events") or ()) and not self._widget_id.done():
                self._widget_id.set_result(content["comm_id"])
            elif data.get("content", {}).get("args", ())[:1] == ["frame"]:
                self.frame = data["content"]["args"][1]
                self._frame_event.set()
                await self._send_to_widget(command="request_frame")


async def play_lesson(address: str, seed: int, delay_seconds: float) -> tuple[TabClient, float]:
    """Open the lesson after `delay_seconds`, and return the running tab and its time to reach `EFFECT_ROUND`."""
    await asyncio.sleep(delay_seconds)
    start_time = time.perf_counter()
    tab = await TabClient(address).open(f"{LESSON_QUERY}&seed={seed}")
    await tab.wait_until("round", EFFECT_ROUND)
    return tab, time.perf_counter() - start_time


async def measure_latency(tabs: list[TabClient]) -> Row:
    latencies = []
    for tab in tabs[:20]:
        latencies += [await tab.run_command("set_playing", is_playing=is_playing) for is_playing in (False, True)]
        await asyncio.sleep(0.1)
    result = f"{1000 * statistics.median(latencies):.0f} ms, at worst {1000 * max(latencies):.0f}"
    return "Latency of a command in one of them", result


async def measure_shared_lesson(address: str) -> list[Row]:
    single_tab, single_seconds = await play_lesson(address, 1, 0)
    await single_tab.close()
    results = await asyncio.gather(*(play_lesson(address, 2, delay) for delay in range(TAB_COUNT)))
    tabs, times = map(list, zip(*results, strict=True))
    result = (
        f"the slowest reaches its effect in **{max(times) / single_seconds:.2f}×** the {single_seconds:.0f} s of one"
    )
    rows = [(f"{TAB_COUNT} tabs open one lesson within {TAB_COUNT} s", result), await measure_latency(tabs)]
    await asyncio.gather(*(tab.close() for tab in tabs))
    return rows


async def measure_distinct_runs(address: str, server: psutil.Process) -> list[Row]:
    nanoseconds_per_round = create_timer(warm_up_rounds=WARM_UP_ROUNDS)() * 100**2
    headless_rate = 1e9 / nanoseconds_per_round * (psutil.cpu_count() or 1)
    tabs = await asyncio.gather(*(TabClient(address).open(f"seed={seed}") for seed in range(TAB_COUNT)))
    await asyncio.gather(*(tab.wait_until("round", WARM_UP_ROUNDS) for tab in tabs))
    first_rounds = [tab.frame["round"] for tab in tabs]
    await asyncio.sleep(SAMPLE_SECONDS)
    rates = [(tab.frame["round"] - round) / SAMPLE_SECONDS for tab, round in zip(tabs, first_rounds, strict=True)]
    rate_range = f"each plays {min(rates):,.0f} to {max(rates):,.0f} rounds a second"
    result = f"**{sum(rates) / headless_rate:.0%}** of all cores' headless speed; {rate_range}"
    rows = [(f"{TAB_COUNT} different runs at maximum speed", result), await measure_latency(tabs)]
    await asyncio.gather(*(tab.close() for tab in tabs))
    await asyncio.sleep(2)
    return [*rows, ("After they close", f"{server.cpu_percent(2):.0f}% of a core")]


async def measure_memory(address: str, server: psutil.Process) -> Row:
    resident_megabytes = []
    for visit in range(1, VISIT_COUNT + 1):
        tab = await TabClient(address).open(f"seed={visit}")
        await tab.wait_until("round", 1)
        await tab.close()
        if visit % (VISIT_COUNT // 5) == 0:
            resident_megabytes.append(f"{server.memory_info().rss / 1e6:.0f}")
    return f"Memory after each fifth of {VISIT_COUNT:,} more visits", f"{', '.join(resident_megabytes)} MB"


def generate_rows() -> Iterator[Row]:
    with start_dashboard() as (address, server):
        yield from asyncio.run(measure_shared_lesson(address))
        yield from asyncio.run(measure_distinct_runs(address, server))
        yield asyncio.run(measure_memory(address, server))
