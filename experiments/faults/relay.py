"""Stands between the trainer and the mirror's store, so that there is a process to kill or pause.

python relay.py PORT STORE_PORT

It prints the port on which it listens. With 0 that is any free one.
"""

import asyncio
import contextlib
import sys

LOOPBACK = "127.0.0.1"


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(ConnectionError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()


async def main(port: int, store_port: int) -> None:
    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        replies, store = await asyncio.open_connection(LOOPBACK, store_port)
        await asyncio.gather(copy(reader, store), copy(replies, writer))

    server = await asyncio.start_server(relay, LOOPBACK, port)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
