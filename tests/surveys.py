"""Held-out scores of the default learner on the published surveys, with the folds that come with them."""

from functools import partial

import numpy as np
import pandas as pd
import shapely
from maps import layer

from benthoscope.core.learn.examples import Examples
from benthoscope.core.learn.learners import LEARNERS, standardised
from benthoscope.core.learn.validation import Design, cross_validate, position_alone
from benthoscope.core.tools import TrainPatches
from benthoscope.core.work import Work
from benthoscope.core.workflows import run


def galapagos(published):
    """The rasters as a tool's parameters, and the samples."""
    folder = published / "galapagos"
    table = pd.read_csv(folder / "folds.csv")
    samples = layer(shapely.points(table.Longitude, table.Latitude), "EPSG:4326", **table.to_dict("list"))
    rasters = {"input": [folder / "back_10_filled_5x5.tiff"], "bathymetry": folder / "bathy_cube_10_filled_5x5.tiff"}
    return rasters, samples


def galapagos_mcc(published, scratch):
    rasters, samples = galapagos(published)
    options = {**rasters, "samples": samples, "class_field": "Class", "model": scratch / "g.model"}
    return np.mean([run(TrainPatches(**options, group_field=f"block200m_s{seed}")).mcc for seed in range(5)])


def _table_scores(x, y, classes, positions, fold_sets):
    """The model's two scores, and those of position alone."""
    found, ones = [], np.ones(len(y))
    for folds in fold_sets.to_numpy().T:
        examples = Examples(x.to_numpy("f4"), y, ones, folds, np.arange(len(y)) % 2, classes)
        design = Design(positions.to_numpy(float), folds, ones, 0)
        held, *_ = cross_validate(partial(standardised, LEARNERS["auto"]), examples, design, Work())
        found.append([held.scores(), position_alone(examples, design).scores()])
    return np.mean(found, axis=0)


def _fundy(published):
    table, folds = (pd.read_csv(published / "fundy" / name) for name in ("gs.csv", "folds.csv"))
    score = partial(
        _table_scores, table.iloc[:, 4:-2], positions=table[["long", "lat"]], fold_sets=folds.filter(like="block20km")
    )
    return table, folds, score


def fundy_mcc(published):
    _, folds, score = _fundy(published)
    return score(folds.folk4.factorize()[0], 4)[0, 1]


def fundy_mud(published):
    """R2 and RMSE of the share of mud in percent, by the model and by position alone."""
    table, _, score = _fundy(published)
    return score(100 * (table.clay + table.silt).to_numpy(), 0)


def spm_mcc(published):
    table, folds = (pd.read_csv(published / "spm" / name) for name in ("hard.csv", "hard_folds.csv"))
    positions = table[["easting", "northing"]]
    return _table_scores(table.iloc[:, 3:-1], table.hardness.factorize()[0], 2, positions, folds[["leave-area-out"]])[
        0, 1
    ]
