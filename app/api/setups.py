"""The settings that point each coding agent at the endpoint."""

import json
from collections.abc import Callable
from dataclasses import dataclass

_MAX_REPLY_TOKENS = 32_000


@dataclass(frozen=True)
class Connection:
    url: str  # ends in /v1
    key: str
    model: str
    context_tokens: int

    @property
    def reply_tokens(self) -> int:
        """Agents keep this much of the context free, so a small context cannot afford their defaults."""
        return min(_MAX_REPLY_TOKENS, self.context_tokens // 4)

    @property
    def sent_key(self) -> str:
        """Agents insist on a key even where the endpoint has none."""
        return self.key or "none"


def _claude_code(connection: Connection) -> str:
    variables = {
        "ANTHROPIC_BASE_URL": connection.url.removesuffix("/v1"),
        "ANTHROPIC_AUTH_TOKEN": connection.sent_key,
        "ANTHROPIC_MODEL": connection.model,
        "CLAUDE_CODE_MAX_CONTEXT_TOKENS": str(connection.context_tokens),
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(connection.reply_tokens),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return _json({"env": variables})


def _codex(connection: Connection) -> str:
    """A JSON string is also a TOML string."""
    return "\n".join(
        [
            "# These three go at the top of the file, above any [section].",
            f"model = {_json(connection.model)}",
            'model_provider = "branchline"',
            f"model_context_window = {connection.context_tokens}",
            "",
            "[model_providers.branchline]",
            'name = "Branchline"',
            f"base_url = {_json(connection.url)}",
            'wire_api = "responses"',
            f"http_headers = {{ Authorization = {_json(f'Bearer {connection.sent_key}')} }}",
        ]
    )


def _opencode(connection: Connection) -> str:
    limit = {"context": connection.context_tokens, "output": connection.reply_tokens}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "name": "Branchline",
        "options": {"baseURL": connection.url, "apiKey": connection.sent_key},
        "models": {connection.model: {"limit": limit}},
    }
    return _json({"model": f"branchline/{connection.model}", "provider": {"branchline": provider}})


def _pi(connection: Connection) -> str:
    model = {
        "id": connection.model,
        "reasoning": True,
        "contextWindow": connection.context_tokens,
        "maxTokens": connection.reply_tokens,
    }
    provider = {
        "baseUrl": connection.url,
        "api": "openai-completions",
        "apiKey": connection.sent_key,
        "compat": {"supportsStore": False},  # or it sends `store: false`, and is cold after a restart
        "models": [model],
    }
    return _json({"providers": {"branchline": provider}})


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@dataclass(frozen=True)
class AgentSettings:
    path: str  # under the home folder
    text: Callable[[Connection], str]


AGENTS = {
    "Claude Code": AgentSettings(".claude/settings.json", _claude_code),
    "Codex": AgentSettings(".codex/config.toml", _codex),
    "opencode": AgentSettings(".config/opencode/opencode.json", _opencode),
    "pi": AgentSettings(".pi/agent/models.json", _pi),
}
