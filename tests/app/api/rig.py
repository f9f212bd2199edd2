"""The endpoint on the real engine, with the official clients and a model that says what it is told."""

import http.client
import json
from urllib.parse import urlsplit

import anthropic

from tests.app.test_endpoint import client_of

READ_SCHEMA = {
    "type": "object",
    "properties": {"path": {"type": "string"}, "lines": {"type": "integer"}},
    "required": ["path"],
}
CHAT_TOOLS = [
    {"type": "function", "function": {"name": name, "description": "A tool", "parameters": READ_SCHEMA}}
    for name in ("read", "remove")
]
MESSAGES_TOOLS = [
    {"name": name, "description": "A tool", "input_schema": READ_SCHEMA} for name in ("read", "remove")
]
RESPONSES_TOOLS = [{"type": "function", **tool["function"]} for tool in CHAT_TOOLS]


class Endpoint:
    def __init__(self, url, model=None, key="key"):
        self.url = url
        self.model = model
        self.openai = client_of(url, key)
        http_client = anthropic.DefaultHttpxClient(trust_env=False)
        self.anthropic = anthropic.Anthropic(
            base_url=url.removesuffix("/v1"), api_key=key, max_retries=0, http_client=http_client
        )

    def send(self, method, path, body=None, headers=None):
        """The response, not yet read."""
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        connection.request(method, path, None if body is None else json.dumps(body), headers or {})
        return connection.getresponse()

    def post(self, path, **body):
        response = self.send("POST", path, body)
        return response.status, json.load(response)

    @property
    def recent(self):
        return self.openai.get("/requests", cast_to=object)["data"]
