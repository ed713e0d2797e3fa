"""The history, the verdict and the plot that a run leaves."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from jepsen import plot, report
from jepsen.checker.verdict import check
from jepsen.history import SECOND, Commit, Committed, Note, Recorder, Seek, Send, Step, read_history
from jepsen.records import GARBLED, text_of, value_of
from jepsen.system import HarnessError
from jepsen.tests.histories import final, history_of, operation, polled, sent


def test_a_history_is_written_in_jepsens_form_and_read_back(tmp_path: Path) -> None:
    send = Send(3, 7)
    steps: list[Step] = [polled(1, (0, 5)), Seek(1, 2), Commit("g", 1, 9), Committed("g", {1: -1})]
    whole = operation("txn", 0, send, *steps)
    unfinished = replace(operation("send", 1, Send(0, 8), outcome="info"), index=1)
    path = tmp_path / "history.edn"
    with path.open("w") as file:
        recorder = Recorder(file)
        recorder.invoke(whole)
        recorder.invoke(unfinished)
        recorder.note("start-kill", {"nodes": [1, 2]})
        send.offset, whole.error, whole.rebalanced = 4, 'a "quoted" ] text\n', [1]
        recorder.complete(whole)
    lines = path.read_text().splitlines()
    assert lines[1] == (
        f'{{:index 1, :time {unfinished.start}, :type :invoke, :process 1, :client "client1", '
        ":f :send, :value [[:send 0 8]]}"
    )
    assert ":type :info, :process :nemesis, :f :start-kill, :value {:nodes [1 2]}" in lines[2]
    assert ":type :ok" in lines[3] and "[[:send 3 [4 7]] [:poll {1 [[0 5]]}]" in lines[3]
    history = read_history(path)
    assert history.operations == [whole, replace(unfinished, end=unfinished.start)]
    assert [note.value for note in history.noted("start-kill")] == [{"nodes": [1, 2]}]


@pytest.mark.parametrize("line", ["{:index 0, :time", "[1 2]", "{:index 0}", "words"])
def test_a_broken_history_is_refused_with_its_line(tmp_path: Path, line: str) -> None:
    (tmp_path / "history.edn").write_text(f"{line}\n")
    with pytest.raises(HarnessError, match=r"history\.edn:1 is no event"):
        read_history(tmp_path / "history.edn")


def test_a_changed_record_has_no_value() -> None:
    assert value_of(text_of(101)) == 101
    assert {value_of(text_of(101)[:-1]), value_of("x"), value_of("")} == {GARBLED}


def test_the_verdict_shows_the_counter_example() -> None:
    history = history_of(sent((0, 10), (1, 11)), final((1, 11)))
    text = report.describe(history, check(history))
    assert "value 10 of key 0 was acknowledged at offset 0" in text
    assert "[:send 0 [0 10]]" in text
    assert text.endswith("INVALID: lost-write\n")


def test_the_plot_shades_a_fault_for_as_long_as_it_lasts() -> None:
    notes = (
        Note("start-pause", {"since": 2 * SECOND}, 2 * SECOND),
        Note("stop-pause", None, 7 * SECOND),
    )
    history = history_of(replace(sent((0, 10)), end=10 * SECOND), notes=notes)
    shades = [each for each in ElementTree.fromstring(plot.draw(history)) if each.get("opacity")]
    width = plot.RIGHT - plot.LEFT
    spans = [(int(each.attrib["x"]), int(each.attrib["width"])) for each in shades]
    assert spans == [(plot.LEFT + width // 5, width // 2)] * 2
