"""Real coding agents against the endpoint. Needs Linux, with npm, unshare and ip."""

import argparse
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import psutil
from platformdirs import user_cache_path

from benchmarks.agents.agents import AGENTS, install
from benchmarks.agents.live import run_tasks
from benchmarks.agents.model import CONTEXT, stand_in
from benchmarks.agents.recording import recorded
from benchmarks.agents.replay import replay

_PROJECT = Path(__file__).resolve().parents[2]
# No network but loopback, and no process that outlives the run.
_ISOLATED = ("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc")


def run(arguments, agents, model):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit("The agents run only where there is no network but loopback.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    problems = [
        each for agent in agents for each in run_tasks(agent, model, arguments.folder, arguments.threads)
    ]
    raise SystemExit("\n".join(problems) or None)


def compare(arguments, agents, model):
    print("| Agent | Server | Tokens read | After the first turn | Median first token | All first tokens |")
    print("|---|---|---|---|---|---|")
    shared = ["--model", model, "--threads", arguments.threads]
    for agent in agents:
        requests = recorded(arguments.folder / f"{agent.program}.jsonl")
        first_turn = next(index for index, request in enumerate(requests) if request["body"].get("tools"))
        with tempfile.TemporaryDirectory() as data:
            commands = {
                "Branchline": [
                    sys.executable,
                    "-m",
                    "app",
                    "serve",
                    "--context",
                    CONTEXT,
                    "--data-dir",
                    data,
                ],
                "llama-server": [arguments.llama_server, "--ctx-size", CONTEXT],
            }
            for server, command in commands.items():
                try:
                    figures = _figures(replay([*command, *shared], requests), first_turn)
                except RuntimeError as error:
                    figures = f"refused: {error}"
                print(f"| {agent.name} | {server} | {figures} |", flush=True)


def _figures(answers, first_turn):
    tokens = [answer.read_tokens for answer in answers]
    seconds = [answer.first_token_seconds for answer in answers]
    later = slice(first_turn + 1, None)
    median_ms = median(seconds[later]) * 1000
    return f"{sum(tokens):,} | {sum(tokens[later]):,} | {median_ms:,.0f} ms | {sum(seconds):.1f} s"


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.agents", description=__doc__)
    parser.add_argument(
        "action", choices=["run", "replay"], help="run and record, or replay beside llama-server"
    )
    parser.add_argument(
        "--agents", nargs="+", choices=[agent.program for agent in AGENTS], help="all by default"
    )
    parser.add_argument(
        "--folder",
        type=Path,
        default=user_cache_path("branchline-agents"),
        help="for the agents and their traffic",
    )
    parser.add_argument("--model", type=Path, help="a GGUF file; by default a small random hybrid")
    parser.add_argument("--threads", type=int, default=psutil.cpu_count(logical=False))
    parser.add_argument("--llama-server", default="llama-server", help="the program's path")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    arguments.folder = arguments.folder.resolve()
    if arguments.folder.is_relative_to(_PROJECT):
        parser.error("the traffic holds other programs' prompts, so the folder must be outside the project")
    return arguments


def main():
    arguments = parse_arguments()
    agents = [agent for agent in AGENTS if not arguments.agents or agent.program in arguments.agents]
    arguments.folder.mkdir(parents=True, exist_ok=True)
    model = arguments.model or stand_in(arguments.folder)
    if arguments.action == "replay":
        compare(arguments, agents, model)
    elif arguments.isolated:
        run(arguments, agents, model)
    else:
        install(agents, arguments.folder)
        again = [sys.executable, "-m", "benchmarks.agents", *sys.argv[1:], "--isolated"]
        raise SystemExit(subprocess.run([*_ISOLATED, *again]).returncode)


if __name__ == "__main__":
    main()
