import gc
import platform
import threading
import time

import numba
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benthoscope.core.compiled import arctangent
from benthoscope.core.errors import Cancelled
from benthoscope.core.files.csv_rows import csv_rows
from benthoscope.core.tools import DemoSurvey
from benthoscope.core.work import Work, checkpoint, side_by_side
from benthoscope.core.workflows import run


def test_results_come_in_order():
    assert Work(workers=3).map(lambda n: time.sleep(0.002 * (n % 4)) or n * n, range(40)) == [n * n for n in range(40)]


def endless(piece):
    while piece:
        checkpoint(0.5)
        time.sleep(0.001)
    raise ValueError("broken")


def test_cancelling_stops_pieces_that_are_running():
    threads, shown = threading.active_count(), [0]
    with pytest.raises(Cancelled):
        Work(progress=shown.append, cancelled=lambda: shown[-1] > 0, workers=2).map(endless, [1] * 50)
    assert threading.active_count() == threads


def test_a_failing_piece_stops_the_others():
    with pytest.raises(ValueError, match="broken"):
        Work(workers=2).map(endless, [0, 1, 1, 1])


@pytest.mark.parametrize(("pieces", "threads"), [(1, 4), (2, 2), (3, 1)])
def test_pieces_share_out_the_idle_threads(pieces, threads):
    def piece(_):
        together = threading.Barrier(threads, timeout=30)
        return side_by_side(lambda n: (together.wait(), threading.get_ident(), n)[1:], range(8))

    for found in Work(workers=4).map(piece, range(pieces)):
        assert ([n for _, n in found], len({thread for thread, _ in found})) == (list(range(8)), threads)


def test_cancelling_stops_the_parts_of_a_piece():
    threads, shown = threading.active_count(), [0]
    work = Work(progress=shown.append, cancelled=lambda: shown[-1] > 0, workers=2)
    with pytest.raises(Cancelled):
        work.map(lambda parts: side_by_side(endless, parts), [[1] * 5])
    assert threading.active_count() == threads


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.integers(0, 4))
def test_csv_numbers_read_as_python_formats_them(whole, decimals):
    values = np.array(whole) / 10**decimals
    expected = "".join(f'"a,b",{value:.{decimals}f},\n' for value in values)
    assert bytes(csv_rows(["a,b", values, np.nan], [0, decimals, 2])).decode() == expected


def test_the_log_says_once_that_code_is_being_compiled():
    Work().advance(0)
    notes, fresh = [], [numba.njit(arctangent) for _ in range(2)]
    work = Work(log=notes.append)
    work.map(numba.njit(lambda x: x), [1])
    assert not notes
    assert work.map(lambda compiled: compiled(1.0, 1.0), fresh) == pytest.approx([45, 45])
    assert [note.split()[0] for note in notes] == ["Compiling"]


def test_a_tool_leaves_the_garbage_collector_as_it_was(tmp_path):
    before, during = gc.get_threshold(), []
    run(DemoSurvey(lines=1, length=30, output=tmp_path), Work(progress=lambda _: during.append(gc.get_threshold())))
    assert max(during) > before == gc.get_threshold()


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other systems give memory back by themselves")
def test_a_tool_gives_freed_memory_back(tmp_path):
    tool = DemoSurvey(lines=1, length=30, output=tmp_path)
    run(tool)
    blocks = [np.ones(50_000, np.uint8) for _ in range(4000)]
    blocks = blocks[::100]  # They pin the heap, so that freeing the other 198 MB does not shrink it.
    before = psutil.Process().memory_info().rss
    run(tool)
    assert before - psutil.Process().memory_info().rss > 100e6
