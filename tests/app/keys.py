"""A keyring in memory, in place of the system's."""

import keyring
import pytest
from keyring.backend import KeyringBackend


class MemoryKeyring(KeyringBackend):
    priority = 0.1

    def __init__(self):
        super().__init__()
        self.held = {}

    def get_password(self, service, name):
        return self.held.get(name)

    def set_password(self, service, name, value):
        self.held[name] = value

    def delete_password(self, service, name):
        del self.held[name]


@pytest.fixture(autouse=True)
def keys():
    """It applies to every test of a module or a folder that imports it."""
    usual = keyring.get_keyring()
    ring = MemoryKeyring()
    keyring.set_keyring(ring)
    yield ring.held
    keyring.set_keyring(usual)
