"""A store of each kind, as the table that names it."""
import pytest


@pytest.fixture(params=["etcd", "zookeeper"])
def shared(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["file", "etcd"])
def store(request):
    return request.getfixturevalue("etcd").store() if request.param == "etcd" else ""
