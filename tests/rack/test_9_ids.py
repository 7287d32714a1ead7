"""Last of all: of every id that any test was given, none came twice."""
import pytest

from neighbours import ADDRESSES
from traffic import STREAMS


@pytest.mark.parametrize("stream", STREAMS)
def test_no_id_came_twice(rack, ids, stream):
    for address in ADDRESSES.values():
        ids.take(address, stream)
    lines = ids.files[stream].read_text().split()
    print(f"{len(lines)} ids of {stream}")
    assert len(set(lines)) == len(lines)
    rack.snowgun("verify", ids.files[stream])
