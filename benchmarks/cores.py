"""Counting buried animals with default settings, on simulated cores whose seeds had no part in the design."""

import time

import numpy as np
import pandas as pd
import torch
from buckets import Buckets
from measure import Row, side_by_side

from benthoscope.core.cores.recipe import find_scans
from benthoscope.core.learn.core_networks import Counter, features, log_rates, new_network
from benthoscope.core.learn.model import Model
from benthoscope.core.learn.networks import restored
from benthoscope.core.tools import CountBenthos, DemoCores, TrainCores
from benthoscope.core.work import Work
from benthoscope.core.workflows import run

TRAINING, COUNTING = 103, 104  # Seeds
PLAIN = Buckets((80, 64, 128), surface=50, radius=6, gap=8, clams=5, others=3)


def accuracy(name, scratch, files, positions, new, true, hard):
    """`hard` cores must also defeat the intensities, or they would prove little."""
    model, start = scratch / "cores.model", (time.perf_counter(), time.process_time())
    scores = run(TrainCores(input=files, positions=positions, model=model, report=scratch / "r.html"))
    wall, processor = time.perf_counter() - start[0], time.process_time() - start[1]
    yield Row(
        f"`traincores`, {len(files)} {name}, one thread",
        f"{wall:.0f} s ({processor:.0f} s of processor time)",
        target="600 s",
        met=wall < 600,
    )
    yield Row(
        f"Presence AUC, held-out {name}",
        f"{scores.auc:.3f}",
        f"the better intensity, {scores.baseline_auc:.3f}",
        target="0.90, peer under 0.65" if hard else "0.90",
        met=scores.auc >= 0.9 and (scores.baseline_auc < 0.65 or not hard),
    )
    yield Row(
        f"Count error, held-out {name}", f"{scores.count_error:.1%}", target="15%", met=scores.count_error <= 0.15
    )
    run(CountBenthos(input=new, model=model, output=scratch / "counts.csv"))
    found = pd.read_csv(scratch / "counts.csv")["count"].to_numpy()
    error = (abs(found - true)[true > 0] / true[true > 0]).mean()
    told = f"{error:.1%}; {found.sum()} counted of {true.sum()}, {found[true == 0].sum()} in empty cores"
    yield Row(f"Count error, {len(new)} new {name}", told, target="15%", met=error <= 0.15)


def scoring(model, path):
    """One network, without the reading that both ways need. The peer is spared the margins and the heads."""
    core = model.recipe.core(*find_scans([path], "auto", 2, True, Work()))
    counter = Counter(model.predictor.members[:1], model.predictor.tally)
    network = restored(new_network(), counter.members[0])
    windows = np.moveaxis(np.lib.stride_tricks.sliding_window_view(core.echoes, (25, 25), (0, 1)), 2, -1)
    rows = windows[::25]

    @torch.no_grad()
    def window_by_window():
        for row in rows:
            for batch in np.array_split(row, 10):
                for mirrored in (batch, batch[:, ::-1], batch[:, :, ::-1], batch[:, ::-1, ::-1]):
                    log_rates(network, features(network, mirrored))

    whole, peer = side_by_side(lambda: counter(core), window_by_window, repeats=2)
    peer *= len(windows) / len(rows)
    work = f"Scoring the {windows.shape[0] * windows.shape[1]:,} windows of a core"
    return Row.against(work, f"{whole:.2f} s", f"window by window, {peer:.0f} s (from a twentieth)", peer / whole, 10)


def benchmark(scratch):
    known, new = (run(DemoCores(output=scratch, seed=seed)) for seed in (TRAINING, COUNTING))
    volumes = pd.read_csv(new.positions).volume
    true = np.array([(volumes == file.stem).sum() for file in new.files])
    yield from accuracy("demo cores", scratch, known.files, known.positions, new.files, true, hard=True)
    yield scoring(Model.load(scratch / "cores.model", "countbenthos"), new.files[0])
    files, positions, _ = PLAIN.write(scratch / "known", 12, TRAINING)
    others, _, true = PLAIN.write(scratch / "new", 30, COUNTING)
    yield from accuracy("cores of another simulator", scratch, files, positions, others, true, hard=False)
