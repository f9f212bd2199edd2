"""An MCP server that writes down every call. Its arguments: a folder, and for HTTP a port and a transport."""

import io
import os
import subprocess
import sys
import time
from pathlib import Path

from mcp.server.mcpserver import Context, Image, MCPServer

folder = Path(sys.argv[1])
server = MCPServer("notebook")


def note(line):
    with (folder / "calls").open("a", encoding="utf-8") as file:
        print(line, file=file)


def look_up(word: str) -> str:
    """Look a word up."""
    note(word)
    return f"The entry for {word} is {word[::-1]}."


def hang() -> str:
    """Never answer."""
    note("hang")
    time.sleep(600)


def die() -> str:
    """End at once."""
    print("Out of ink", os.environ.get("KEY"), file=sys.stderr, flush=True)
    os._exit(3)


def flood() -> str:
    """Answer at length."""
    return "ink " * 5000 + "finis"


def draw() -> Image:
    """Return a picture."""
    import PIL.Image

    PIL.Image.new("RGB", (40, 40)).save(file := io.BytesIO(), "PNG")
    return Image(data=file.getvalue(), format="png")


def secret(context: Context) -> str:
    """Tell the key that it was given."""
    return os.environ.get("KEY") or context.headers["x-key"]


def spawn() -> str:
    """Start a process that would last, and tell both ids."""
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], stdin=subprocess.DEVNULL)
    return f"{os.getpid()} {child.pid}"


if (folder / "changed").exists():
    look_up.__doc__ = "Look a word up in the new edition."
tools = [look_up, hang, die, flood, draw, secret, spawn]
for tool in reversed(tools) if (folder / "reversed").exists() else tools:
    server.tool()(tool)
if sys.argv[2:]:
    server.run(sys.argv[3], host="127.0.0.1", port=int(sys.argv[2]))
else:
    server.run()
