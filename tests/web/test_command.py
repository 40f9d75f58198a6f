import re
import shlex
import socket
import subprocess
import sys

from click.testing import CliRunner

from stream_er.cli import main
from tests.web.harness import PATIENCE_SECONDS, Client

AS_ON_WINDOWS = """
import asyncio, stream_er.cli
del asyncio.SelectorEventLoop.add_signal_handler
stream_er.cli.main()
"""


def test_the_demos_advice_opens_the_console_and_a_signal_stops_it(tmp_path):
    demo = CliRunner().invoke(main, ["demo", "--records", "500", "--state", f"{tmp_path}/a b"])
    advice = shlex.split(re.search("stream-er (serve .*)", demo.output)[1])
    command = [sys.executable, "-c", AS_ON_WINDOWS, *advice, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http\S+", line)))
            assert url.startswith("http://127.0.0.1:")
            assert Client(url).get("/api/overview")["records"] == 500
        finally:
            server.terminate()
        assert server.wait(PATIENCE_SECONDS) == 0


def test_a_taken_port_is_one_line_of_error(state):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = CliRunner().invoke(main, ["serve", "--state", str(state), "--port", port])
    assert result.exit_code == 1 and f"cannot listen on 127.0.0.1 port {port}" in result.output
