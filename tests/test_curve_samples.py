"""Which half-swaths take which labels."""

from collections import Counter

import numpy as np
import shapely

from benthoscope.core.learn.curve_samples import labelled, near
from benthoscope.core.learn.places import Places
from benthoscope.core.survey.half_swaths import HalfSwaths


def test_a_half_swath_takes_its_commonest_label_from_the_nearest_such_sample():
    rng, count = np.random.default_rng(2), 1200
    middles, across = rng.uniform(0, 300, (count, 2)) @ (1, 1j), 9 * np.exp(1j * rng.uniform(0, 6, count))
    curves = HalfSwaths(*np.zeros((3, count)), middles, across, np.full(count, 3.0), np.zeros(count))
    points, labels = shapely.points(rng.uniform(0, 300, (1500, 2))), rng.choice(np.array(list("abc"), object), 1500)
    expected = {}
    for row, polygon in enumerate(curves.polygons()):
        on = np.flatnonzero(shapely.intersects(polygon, points))
        votes = [*Counter(labels[on]).most_common(), (None, 0), (None, 0)]
        if votes[0][1] > votes[1][1]:
            own = on[labels[on] == votes[0][0]]
            expected[row] = own[shapely.distance(polygon.centroid, points[own]).argmin()]
    truth = Places.of(points, 1, 1, 1)
    rows, chosen = labelled(curves, truth, labels, *near(curves, truth.positions, 0))
    assert 500 < len(expected) < 1000
    assert dict(zip(rows, chosen.stations, strict=True)) == expected
