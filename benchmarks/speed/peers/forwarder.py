"""A Faust agent with its defaults that only forwards JSON messages, and awaits no delivery.

Usage: python -m benchmarks.speed.peers.forwarder BROKERS FROM_TOPIC TO_TOPIC
"""

import sys

import faust


def main(brokers: str, from_topic: str, to_topic: str) -> None:
    app = faust.App(to_topic, broker=f"kafka://{brokers}", web_enabled=False)
    target = app.topic(to_topic, key_type=bytes)

    @app.agent(app.topic(from_topic, key_type=bytes))
    async def forward(stream: faust.StreamT) -> None:
        async for key, value in stream.items():
            await target.send(key=key, value=value)

    faust.Worker(app, loglevel="warning", quiet=True).execute_from_commandline()


if __name__ == "__main__":
    main(*sys.argv[1:])
