import re
import shutil
import tempfile

import pytest
from harness import Owld
from primenet.server import Server


@pytest.fixture(scope="session")
def program_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def install(program_cache):
    home = tempfile.mkdtemp(prefix="owld-")  # pytest's own is too long for a socket's path
    installation = Owld(home, program_cache)
    yield installation
    installation.kill()
    log = installation.log()
    print(log[-20000:])
    shutil.rmtree(home)
    assert not re.search(r"Sanitizer|runtime error:", log), log[-20000:]


@pytest.fixture
def owld(program_cache):
    """An installation with no daemon running yet. Its log is shown if the test fails."""
    yield from install(program_cache)


@pytest.fixture
def other(program_cache):
    """A second one, as on another node."""
    yield from install(program_cache)


@pytest.fixture
def server():
    """The test PrimeNet server. A malformed request, or work under a closed id, fails the test."""
    server = Server()
    yield server
    server.stop()
    assert server.complaints() == []
    assert server.ledger.closed_early == []
