"""Installing the agents, and running one by itself."""

import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from app.api import setups
from tests.qwen import call

_TASK_SECONDS = 400


@dataclass(frozen=True)
class Agent:
    name: str
    package: str
    command: tuple[str, ...]  # the task follows it
    shell: str  # the name of its tool that runs a command
    shell_argument: str
    environment: dict[str, str] = field(default_factory=dict)  # turns off telemetry and updates
    own_calls: tuple[str, ...] = ()  # that each task begins with

    @property
    def program(self):
        return self.command[0]


AGENTS = (
    Agent(
        "Claude Code",
        "@anthropic-ai/claude-code@2.1.361",
        ("claude", "--allowedTools=Bash", "--print"),
        "Bash",
        "command",
        {
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
        },
        (call("ToolSearch", query="select:WebFetch"),),  # which adds a tool in mid-conversation
    ),
    Agent(
        "Codex",
        "@openai/codex@0.182.0",
        (
            *("codex", "exec", "--skip-git-repo-check", "--sandbox=workspace-write"),
            *("--config=analytics.enabled=false", "--config=check_for_update_on_startup=false"),
        ),
        "exec_command",
        "cmd",
    ),
    Agent(
        "opencode",
        "opencode-ai@1.19.6",
        ("opencode", "run"),
        "bash",
        "command",
        {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"},
    ),
    Agent(
        "pi",
        "@mariozechner/pi-coding-agent@0.73.1",
        ("pi", "--provider", "branchline", "--print"),
        "bash",
        "command",
        {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"},
    ),
)


def install(agents, folder):
    packages = [agent.package for agent in agents if not _program(agent, folder).exists()]
    if packages:
        subprocess.run(
            ["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", *packages], check=True
        )


def run(agent, task, installed, home, work, connection):
    """What the agent printed. It has the settings that the window offers, and none of our environment."""
    setup = setups.AGENTS[agent.name]
    settings = home / setup.path
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(setup.text(connection))
    path = os.pathsep.join([str(Path(shutil.which("node")).parent), os.defpath])
    done = subprocess.run(
        [_program(agent, installed), *agent.command[1:], task],
        cwd=work,
        env={"HOME": str(home), "PATH": path, **agent.environment},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=_TASK_SECONDS,
    )
    if done.returncode:
        raise SystemExit(f"{agent.name} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def _program(agent, folder):
    return folder / "node_modules" / ".bin" / agent.program
