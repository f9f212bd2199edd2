"""Who is let in, and the endpoint's page in the settings."""

import json
import tomllib

import anthropic
import pytest
from PySide6.QtGui import QGuiApplication

from app.api.access import Access, checked_host, checked_origin
from app.api.history import MAX_REQUESTS, History
from app.settings import EndpointSettings
from app.ui.endpoint.line import EndpointLine
from tests.app.api.rig import Endpoint
from tests.app.test_endpoint import user
from tests.models import prose

OBSIDIAN = "app://obsidian.md"
OTHERS = {"origins": (OBSIDIAN, "moz-extension://*"), "hosts": ("host.docker.internal",)}


def status_for(endpoint, key="key", **headers):
    return endpoint.send("GET", "/v1/models", headers={"Authorization": f"Bearer {key}", **headers}).status


def test_the_key_is_taken_in_either_header(start):
    endpoint = start(api_key="key")
    assert (
        endpoint.anthropic.messages.create(model="any", max_tokens=1, messages=[user("a")]).role
        == "assistant"
    )
    assert (status_for(endpoint), status_for(endpoint, "wrong")) == (200, 401)
    assert endpoint.send("GET", "/health").status == 200
    with pytest.raises(anthropic.AuthenticationError) as refusal:
        Endpoint(endpoint.url, key="wrong").anthropic.models.list()
    assert refusal.value.body["error"]["type"] == "authentication_error"


def test_named_origins_and_hosts_are_let_in_with_the_key(start):
    endpoint = start(api_key="key", **OTHERS)
    for headers in (
        {"Origin": OBSIDIAN, "Sec-Fetch-Site": "cross-site"},
        {"Origin": "moz-extension://1-a"},
        {"Host": "host.docker.internal:8462"},
    ):
        assert (status_for(endpoint, **headers), status_for(endpoint, "wrong", **headers)) == (200, 401)
    for headers in (
        {"Origin": f"{OBSIDIAN}.example"},
        {"Origin": "null"},
        {"Host": "other.example"},
        {"Host": "10.0.0.5"},
    ):
        assert status_for(endpoint, **headers) == 403


def test_a_browser_may_ask_first_and_may_read_the_answer(start):
    endpoint = start(api_key="key", **OTHERS)
    path = "/v1/chat/completions"
    asking = {"Origin": OBSIDIAN, "Access-Control-Request-Headers": "authorization"}
    preflight = endpoint.send("OPTIONS", path, headers=asking)
    assert (preflight.status, preflight.headers["Access-Control-Allow-Headers"]) == (204, "authorization")
    body = {"messages": [user("a")], "max_tokens": 1, "stream": True}
    stream = endpoint.send("POST", path, body, {"Origin": OBSIDIAN, "X-Api-Key": "key"})
    without_key = endpoint.send("POST", path, body, {"Origin": OBSIDIAN})
    stranger = endpoint.send("OPTIONS", path, headers={"Origin": "https://page.example"})
    allowed = [
        each.headers["Access-Control-Allow-Origin"] for each in (preflight, stream, without_key, stranger)
    ]
    assert allowed == [OBSIDIAN, OBSIDIAN, OBSIDIAN, None]


def test_without_a_key_nobody_else_is_let_in(start):
    assert Access.of(EndpointSettings(on_network=True, **OTHERS)) == Access()
    endpoint = start(**OTHERS)
    assert (status_for(endpoint, Origin=OBSIDIAN), status_for(endpoint, Host="host.docker.internal")) == (
        403,
        403,
    )


def test_on_the_network_a_host_may_be_an_address_but_not_any_name():
    access = Access.of(EndpointSettings(api_key="key", on_network=True))
    hosts = ("192.168.1.5:8462", "[fd00::1]:8462", "page.example:8462", "192.168.1.5.example")
    assert list(map(access.allows_host, hosts)) == [True, True, False, False]


def test_names_are_taken_as_people_type_them():
    assert checked_origin(" HTTP://Localhost:3000/") == "http://localhost:3000"
    assert checked_host("Host.Docker.Internal:8462") == "host.docker.internal"
    for wrong in ("*", "null", "https://*", "obsidian.md", "https://page.example/path"):
        with pytest.raises(ValueError, match=r"origin|every web page"):
            checked_origin(wrong)


def test_the_history_is_bounded():
    history = History()
    for index in range(MAX_REQUESTS + 5):
        history.add_failed(str(index), "x" * 10_000)
    assert (len(history.requests), history.requests[0].client) == (MAX_REQUESTS, str(MAX_REQUESTS + 4))
    assert len(history.requests[0].problem) < 1000


def test_the_settings_page(app):
    app.press("Ctrl+,")
    form = app.dialog.endpoint
    assert not form.access.origins.isEnabled() and not form.agents.copy.isEnabled()
    form.port.setValue(0)
    form.switch.setChecked(True)
    form.make_key.click()
    key = form.key.text()
    for typed, kept in ((f"{OBSIDIAN}/", (OBSIDIAN,)), ("obsidian", (OBSIDIAN,))):
        form.access.origins.setText(typed)
        form.access.origins.editingFinished.emit()
        assert app.workspace.preferences.now.endpoint.origins == kept
    assert "'obsidian' is not an origin" in form.access.problem.text()

    endpoint = Endpoint(app.workspace.endpoint.server.url, key=key)
    copied = []
    for index in range(form.agents.agent.count()):
        form.agents.agent.setCurrentIndex(index)
        form.agents.copy.click()
        copied.append(QGuiApplication.clipboard().text())
        assert key in copied[-1] and key not in form.agents.text.toPlainText()
    assert json.loads(copied[0])["env"]["ANTHROPIC_BASE_URL"] + "/v1" == endpoint.url
    assert tomllib.loads(copied[1])["model_providers"]["branchline"]["base_url"] == endpoint.url

    line = EndpointLine(app.workspace.endpoint)
    for rules in (0, 1):
        messages = [{"role": "system", "content": prose(200, rules)}, user("a")]
        endpoint.openai.chat.completions.create(model="any", messages=messages, max_tokens=1)
    app.until(lambda: len(form.requests.rows) == 2 and line.text())
    for text in (form.requests.rows[0].detail, line.text()):
        assert "Message 1 of 2 (a system message) changed" in text
    line.deleteLater()
