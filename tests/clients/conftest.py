"""Each test that asks for `open_client` runs once for each language."""
import functools

import pytest

from driver import COMMANDS, Driver, ThroughGateway
from scripted import Scripted


@pytest.fixture(params=COMMANDS)
def language(request):
    return request.param


@pytest.fixture
def open_client(stack, language):
    return lambda *servers, **options: Driver(stack, language, servers, **options)


@pytest.fixture(params=[*COMMANDS, "gateway"])
def open_application(request, stack, build):
    """Like `open_client`, with the gateway as a fifth."""
    if request.param == "gateway":
        return lambda *servers, **options: ThroughGateway(stack, build, servers, **options)
    return lambda *servers, **options: Driver(stack, request.param, servers, **options)


@pytest.fixture
def scripted(stack):
    return functools.partial(Scripted, stack)
