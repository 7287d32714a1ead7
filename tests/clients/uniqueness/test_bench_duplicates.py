"""The load generator's own check of ids, against servers that pass for one cluster."""
import json

from programs import BUILD, run, snowgun


def test_it_catches_two_servers_that_repeat_each_other_and_so_does_its_dump(scripted, folder):
    servers = [f"--server={scripted('counter').address}" for _ in range(2)]
    result = json.loads(run(BUILD / "snowgun-bench", *servers, "--json", "--duration=300ms",
                            "--dump", folder / "runs", "--use-up", status=1).stdout)
    assert result["duplicates"] > 0
    assert f" {result['duplicates']} duplicates" in snowgun("verify", folder / "runs",
                                                            status=1).stdout
