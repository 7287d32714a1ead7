"""A file store and a shared one, as the table that names each."""
import pytest


@pytest.fixture(params=["file", "etcd"])
def store(request):
    return request.getfixturevalue("etcd").store() if request.param == "etcd" else ""
