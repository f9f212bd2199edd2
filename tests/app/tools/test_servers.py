"""Real servers, without a window."""

import json
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from app.store.tool_values import ServerRecord
from app.tools.calls import shown_arguments
from app.tools.config import ServerConfig, foreign_host, parse_block
from app.tools.definitions import define, fingerprint
from app.tools.errors import ToolError
from app.tools.secrets import config_of, put_away
from app.tools.servers import Servers
from tests.app.remote_server import remote_server
from tests.app.tools.conftest import NOTEBOOK


@pytest.fixture
def servers():
    with closing(Servers()) as running:
        yield running


def notebook(folder, **env):
    return put_away("1", "book", ServerConfig(sys.executable, (NOTEBOOK, str(folder)), env))


def call(servers, server, name, seconds=60, **arguments):
    servers.list_tools(server).result()
    return servers.call(server, name, arguments, seconds).result()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    return True


def test_a_published_server(servers):
    server = ServerRecord("1", "time", sys.executable, ("-m", "mcp_server_time", "--local-timezone=UTC"))
    assert [tool.name for tool in servers.list_tools(server).result()] == [
        "time__convert_time",
        "time__get_current_time",
    ]
    result = call(
        servers, server, "convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo"
    )
    assert "T21:00" in json.loads(result.text)["target"]["datetime"]
    assert call(servers, server, "get_current_time", timezone="Nowhere").is_error


def test_a_server_that_dies_or_hangs_is_explained_and_started_again(servers, tmp_path):
    server = notebook(tmp_path, KEY="hunter2")
    with pytest.raises(ToolError, match=r"stopped during the call(.|\n)*Out of ink …$"):
        call(servers, server, "die")
    with pytest.raises(ToolError, match="no result within 1 second"):
        call(servers, server, "hang", 1)
    assert call(servers, server, "secret").text == "hunter2"
    assert call(servers, server, "draw").files[0].image.startswith(b"\x89PNG")
    with pytest.raises(ToolError, match=r"could not be started(.|\n)*No module named"):
        servers.list_tools(ServerRecord("2", "bad", sys.executable, ("-m", "no_such_module"))).result()


@pytest.mark.parametrize(("transport", "path"), [("streamable-http", "mcp"), ("sse", "sse")])
def test_http_with_a_secret_header(servers, tmp_path, transport, path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config = ServerConfig(url=f"http://127.0.0.1:{port}/{path}", headers={"X-Key": "hunter2"}, type=path)
    server = put_away("1", "book", config)
    with subprocess.Popen([sys.executable, NOTEBOOK, tmp_path, str(port), transport]) as process:
        try:
            eventually(lambda: psutil.Process(process.pid).net_connections("tcp"))
            assert call(servers, server, "secret").text == "hunter2"
            with pytest.raises(ToolError, match="stopped during the call"):
                call(servers, server, "die")
        finally:
            process.kill()


@pytest.mark.parametrize("ending", ["servers.close()", "psutil.Process().kill()"])
def test_no_child_outlives_the_app(tmp_path, ending):
    script = f"""if True:
        import os, psutil, sys, time
        from app.store.tool_values import ServerRecord
        from app.tools.servers import Servers
        server = ServerRecord("1", "book", sys.executable, tuple(sys.argv[1:]))
        servers = Servers()
        assert "mcp" not in sys.modules
        servers.list_tools(server).result()
        print(servers.call(server, "spawn", {{}}, 60).result().text, flush=True)
        servers.call(server, "hang", {{}}, 60)
        while not os.path.exists(os.path.join(sys.argv[2], "calls")):
            time.sleep(0.05)
        {ending}"""
    pids = subprocess.run(
        [sys.executable, "-c", script, NOTEBOOK, tmp_path], stdout=subprocess.PIPE
    ).stdout.split()
    assert len(pids) == 2
    eventually(lambda: all(map(has_ended, pids)))


@pytest.mark.parametrize(
    "form", ['{"mcpServers": {$}}', '"mcpServers": {$},', '\ufeff{"servers": {$}}', "{$}", "$"]
)
def test_a_block_is_read_however_much_of_it_was_copied(form):
    configs = parse_block(
        form.replace("$", '"a": {"command": "x", "args": ["-p", 1], "autoApprove": ["all"]}')
    )
    assert configs == {"a": ServerConfig("x", ("-p", 1))}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r'{"a": {"command": "C:\Users"}}', "each backslash twice"),
        ('{"command": "x"}', "No server was found"),
        ('{"a": {"command": "x", "args": "y"}}', r"\$\.args"),
        ('{"a": {"url": "file:///x"}}', "not an http"),
    ],
)
def test_a_bad_block_names_its_fault(text, cause):
    with pytest.raises(ToolError, match=cause):
        parse_block(text)


def test_a_key_in_a_url_stays_out_of_the_settings():
    config = ServerConfig(url="https://me:pass@example.com/mcp?key=hunter2")
    server = put_away("1", "a", config)
    assert (server.url, config_of(server)) == ("https://example.com/mcp", config)
    assert foreign_host(server.url) == "example.com"
    assert foreign_host("http://[::1]:1/") == foreign_host("http://localhost/") == ""


def test_definitions_ignore_order_and_names_stay_apart():
    server = ServerRecord("1", "my files")
    one = define(server, "a.b", "", {"properties": {"x": {}, "y": {}}, "required": ["x", "y"]})
    same = define(server, "a.b", "", {"required": ["y", "x"], "properties": {"y": {}, "x": {}}})
    other = define(server, "a.b", "", {"properties": {"x": {}, "y": {}}, "required": ["x"]})
    assert fingerprint(one) == fingerprint(same) != fingerprint(other)
    assert one.name != define(server, "a b", "", {}).name


def test_the_arguments_on_show_hide_nothing():
    assert shown_arguments('{"a": "x", "a": "é\u202e"}') == '{\n  "a": "é\\u202e"\n}'


def test_an_http_server_that_refuses_or_is_absent_is_explained_without_its_key(servers):
    with remote_server() as refusing:
        refusing.status = 401
        server = put_away("1", "book", ServerConfig(url=f"http://{refusing.address}/mcp?key=hunter2"))
        refusal = str(servers.list_tools(server).exception())
    assert "401" in refusal
    assert "hunter2" not in refusal
    assert "could not be reached" in str(servers.list_tools(server).exception())
