"""Checks the Promela models with spin, and that each of their safeguards is needed."""
import pathlib
import re
import shutil

import pytest

from programs import ROOT, run

MODELS = sorted(pathlib.Path(__file__).parent.glob("*.pml"))
MANUAL = ROOT / "tests/model/README.md"

# A small model shows a fault soonest. Each of these only takes behaviour from the full one.
TWO_HOSTS = "HOSTS=2 DELAYED=1 BACKUPS=NEVER"
WITH_A_WIPE = "HOSTS=2 DELAYED=1 BACKUPS=EMPTY"
TWO_DELAYS = "HOSTS=2 DELAYED=2 BACKUPS=NEVER ONLY_DELAYS"
THREE_HOSTS = "HOSTS=3 DELAYED=2 BACKUPS=NEVER ONLY_DELAYS"
# This one goes beyond it, so it is also proved with every safeguard in place.
THREE_DELAYS = "HOSTS=2 DELAYED=3 BACKUPS=NEVER ONLY_DELAYS"
# The verifier reports no unreached statement inside a d_step.
INSIDE_STEPS = "d_step=atomic"

OTHER_BOUNDS = [
    THREE_DELAYS,
    "HOSTS=2 DELAYED=1 TICKS=2",
    "HOSTS=2 DELAYED=1 KEEP_VALUES KEEP_NUMBERS",
]
LEASE_SAFEGUARDS = {
    "NO_RISING_TICKS": TWO_HOSTS,
    "NO_COMMIT_BEFORE_USE": TWO_HOSTS,
    "NO_CONDITIONAL_RENEWAL": TWO_DELAYS,
    "NO_CONDITIONAL_CLAIM": TWO_HOSTS,
    "NO_CLAIM_COUNT": THREE_HOSTS,
    "NO_COMMIT_COUNT": THREE_DELAYS,
    "NO_CONDITIONAL_CLOSE": TWO_HOSTS,
    "NO_CLOSE_BEFORE_TAKEOVER": TWO_HOSTS,
    "NO_START_ABOVE_INHERITED": TWO_HOSTS,
    "NO_CEILING_KEPT_WHEN_FREED": TWO_HOSTS,
    "NO_OWNER_KEPT": TWO_HOSTS,
    "NO_CONDITIONAL_DELETION": TWO_DELAYS,
    "NO_HALT_BEFORE_CLOSE": TWO_HOSTS,
    "NO_LAST_TICK_AT_STOP": TWO_HOSTS,
    "NO_INHERITED_KEPT_AT_STOP": TWO_HOSTS,
    "NO_CEILING_KEPT_AFTER_CRASH": TWO_HOSTS,
    "NO_RECOVERY_FLOOR": WITH_A_WIPE,
    "NO_META_CONDITION": WITH_A_WIPE,
}
HALT_SAFEGUARDS = [
    "NO_ADMISSION_BEFORE_USE", "NO_FIRST_TERM_READ", "NO_SECOND_TERM_READ",
    "NO_STORE_BEFORE_LOAD_IN_ADMIT", "NO_STORE_BEFORE_LOAD_IN_HALT", "NO_HIGHEST_TICK_KEPT"]
COUNTER_SAFEGUARDS = [
    "NO_CONDITIONAL_RESERVATION", "NO_CONDITIONAL_RETURN", "NO_TOP_BLOCK_ONLY",
    "NO_SINGLE_LANDING", "NO_STREAM_CONDITION", "NO_RAISE_AFTER_RETURN", "NO_CHANGE_LOG",
    "NO_READ_BEFORE_COMMIT", "NO_CUT_BEFORE_USE", "NO_DROP_BEFORE_RETURN",
    "NO_READ_BEFORE_KEPT_RESERVE"]
COVER_SAFEGUARDS = [
    "NO_TICKS_IN_MEMORY", "NO_RIGHT_IN_MEMORY", "NO_RELEASE_OF_OWN_ONLY",
    "NO_ERASING_BEFORE_RELEASE", "NO_LOWERING_BEFORE_SENDING", "NO_WAIT_FOR_LOWERING",
    "NO_MARK_KEPT", "NO_RECLAIM_OF_OWN_ONLY", "NO_INHERITED_KEPT_AT_RECLAIM", "NO_REST",
    "NO_RECORD_OF_RECOVERY", "NO_PROOF_OF_HOLDING", "NO_SHOWING_BELOW_FLOOR",
    "NO_ERASING_ON_ROLLBACK"]
WITNESSES = {
    "TAKEOVER": f"TICKS=2 {TWO_HOSTS}",
    "CLEAN_STOP": f"TICKS=2 {TWO_HOSTS}",
    "CRASH": f"TICKS=2 {TWO_HOSTS}",
    "LATE_CLAIM": f"TICKS=2 {TWO_HOSTS}",
    "RECOVERY": "TICKS=2 HOSTS=2 DELAYED=1",
    "ALL_PERMITTED": "TICKS=3 DELAYED=1 BACKUPS=NEVER ONLY_DELAYS",
}


@pytest.fixture
def search(tmp_path):
    """Returns the verifier's report. Its exit status is 0 whatever it finds."""
    def searched(model, switches="", flags=(), depth=1_000_000, megabytes=600):
        for path in MODELS:
            shutil.copy(path, tmp_path)
        defines = [f"-D{each}" for each in switches.split()]
        run("spin", *defines, "-a", f"{model}.pml", cwd=tmp_path)
        run("gcc", "-w", "-pipe", "-DSAFETY", f"-DMEMLIM={megabytes}", *flags, "-o", "pan", "pan.c",
            cwd=tmp_path, env={"TMPDIR": str(tmp_path)}, timeout=300)
        return run(tmp_path / "pan", f"-m{depth}", "-w22", cwd=tmp_path, timeout=600).stdout
    return searched


def is_proof(report):
    """A search that is cut short, or that keeps only hashes of states, also says "errors: 0"."""
    return ("Full statespace search" in report and "errors: 0\n" in report
            and not re.search("Search not completed|depth too small|MEMLIM|out of memory", report))


def failed_assertion(report):
    found = re.search(r"assertion violated +!\((\w+)\)", report)
    return found and found[1]


def unreached(report):
    assert "unreached in proctype" in report, report
    # A process that loops for ever does not reach its end.
    return [line for line in re.findall(r"\w+\.pml:\d+, state .*", report) if "-end-" not in line]


@pytest.mark.parametrize("model, flags", [("lease", ["-O2"]), ("cover", ["-O2"]), ("halt", [])],
                         ids=["lease", "cover", "halt"])
def test_no_id_repeats_in_any_state_and_every_step_is_taken(search, model, flags):
    report = search(model, flags=flags)
    assert is_proof(report), report
    assert unreached(report) == []


def test_every_branch_within_a_step_is_taken(search):
    # The steps that ONLY_DELAYS leaves out have no branches.
    report = search("lease", f"HOSTS=2 ONLY_DELAYS {INSIDE_STEPS}", flags=["-O1"])
    assert is_proof(report), report
    assert unreached(report) == []


@pytest.mark.parametrize("switches", OTHER_BOUNDS)
def test_no_id_repeats_within_other_bounds(search, switches):
    report = search("lease", switches, flags=["-O1"])
    assert is_proof(report), report


@pytest.mark.parametrize("switch", LEASE_SAFEGUARDS)
def test_an_id_repeats_without_a_safeguard_of_the_lease(search, switch):
    bounds = LEASE_SAFEGUARDS[switch]
    flags = ["-O1"] if bounds in (THREE_HOSTS, THREE_DELAYS) else []
    report = search("lease", f"{switch} {bounds}", flags)
    assert failed_assertion(report) == "duplicate", report


@pytest.mark.parametrize("switch", COVER_SAFEGUARDS)
def test_an_id_repeats_without_a_safeguard_of_the_cover(search, switch):
    report = search("cover", switch, ["-O1"])
    assert failed_assertion(report) == "duplicate", report


@pytest.mark.parametrize("event", ["CLOSED", "RESUMED", "RECLAIMED", "SHOWN", "UNHEARD"])
def test_ids_are_issued_under_cover_when(search, event):
    report = search("cover", f"WITNESS={event}", ["-DBFS"])
    assert failed_assertion(report) == "witnessed", report


@pytest.mark.parametrize("switch", HALT_SAFEGUARDS)
def test_an_id_repeats_without_a_safeguard_of_the_halt(search, switch):
    report = search("halt", switch)
    assert failed_assertion(report) == "duplicate", report


def test_no_value_of_a_counter_repeats_and_every_branch_is_taken(search):
    report = search("counter", INSIDE_STEPS, flags=["-O1"])
    assert is_proof(report), report
    assert unreached(report) == []


@pytest.mark.parametrize("switch", COUNTER_SAFEGUARDS)
def test_a_value_repeats_without_a_safeguard_of_the_counter(search, switch):
    report = search("counter", switch)
    assert failed_assertion(report) == "duplicate", report


def test_a_value_that_was_given_back_is_issued_and_so_is_one_after_an_advance(search):
    for event in ("RETURN", "ADVANCE"):
        report = search("counter", f"WITNESS_{event}")
        assert failed_assertion(report) == "witnessed", report


@pytest.mark.parametrize("event", WITNESSES)
def test_ids_are_issued_after(search, event):
    report = search("lease", f"WITNESS={event} {WITNESSES[event]}")
    assert failed_assertion(report) == "witnessed", report


def test_a_core_can_cut_from_its_open_tick_after_the_next_owner_has_begun(search):
    report = search("halt", "WITNESS")
    assert failed_assertion(report) == "witnessed", report


def test_every_safeguard_is_removed_by_a_test_and_is_in_the_manual():
    def switches_in(*paths):
        return {name for path in paths for name in re.findall(r"\bNO_[A-Z_]+", path.read_text())}

    tested = {*LEASE_SAFEGUARDS, *COVER_SAFEGUARDS, *HALT_SAFEGUARDS, *COUNTER_SAFEGUARDS}
    assert switches_in(*MODELS) == tested
    assert switches_in(MANUAL) == tested


@pytest.mark.parametrize("limit", [
    {"depth": 50}, {"depth": 10_000, "megabytes": 33}, {"flags": ["-DBITSTATE"]},
    {"flags": ["-DHC4"]}], ids=["depth", "memory", "bitstate", "hash-compaction"])
def test_a_partial_search_is_no_proof(search, limit):
    report = search("lease", "HOSTS=2 DELAYED=1", **limit)
    assert "errors: 0" in report and not is_proof(report), report


def test_an_event_that_cannot_happen_is_not_witnessed(search):
    report = search("lease", f"WITNESS=RECOVERY TICKS=2 {TWO_HOSTS}")
    assert is_proof(report), report


def test_an_unreached_statement_is_noticed(search):
    # Only a backup with records in it can name an owner whose tenure is missing.
    report = search("lease", f"{WITH_A_WIPE} {INSIDE_STEPS}")
    assert any("tenures[holding.owner].state =" in line for line in unreached(report)), report
