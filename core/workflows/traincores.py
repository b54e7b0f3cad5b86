import hashlib
from collections.abc import Sequence

from ..cores.positions import read_positions
from ..cores.recipe import CELLS_ALONG_AN_ANIMAL, Core, CoreRecipe, find_scans
from ..cores.volumes import scan_shapes
from ..cores.windows import CLASSES
from ..errors import BenthoscopeError, InputError
from ..files.staging import Staging
from ..learn.core_fitting import Labelled
from ..learn.core_validation import Validation
from ..learn.model import Model
from ..learn.networks import pytorch
from ..reports.core_training import summary, training_report
from ..tools.cores import CoreScores, TrainCores
from ..work import Work

MOST_POINTS = 5_000_000  # Of all the scans, which are held in memory
FEW_ANIMALS = 30


def run(tool: TrainCores, work: Work) -> CoreScores:
    work, cautions = work.noting()
    pytorch()
    shapes = scan_shapes(tool.input)
    if (points := sum(x * y for x, y in shapes.values())) > MOST_POINTS:
        raise BenthoscopeError(f"The volumes have {points:,} scan points. Choose some with {MOST_POINTS:,} at most.")
    animals = read_positions(tool.positions, tool.input, shapes, work)
    if (occupied := sum(bool(known.any()) for known in animals)) < 2:
        raise InputError(
            tool.positions,
            f"it has animals in {occupied} of the chosen volumes. At least two need some, one to learn from and one "
            "to test on. Add volumes, or check the names in the table.",
        )

    scans = find_scans(tool.input, tool.holds, tool.spacing, tool.to_multiple, work.part(0, 0.02))
    thicknesses = [scan.sediment.thickness for scan in scans]
    cell = max(tool.spacing, tool.length / CELLS_ALONG_AN_ANIMAL)
    recipe = CoreRecipe(
        tool.spacing, cell, tool.window, tool.margin, tool.to_multiple, min(thicknesses), max(thicknesses)
    )
    cores = work.part(0.02, 0.04).map(recipe.core, scans)
    _refuse_copies(cores)
    volumes = [Labelled(*pair) for pair in zip(cores, animals, strict=True)]
    validation = Validation.of(volumes, tool.epochs, tool.seed, work.part(0.04, 0.98))

    _caution(validation, work)
    work.log(summary(validation))
    classes = {name: code for code, name in enumerate(CLASSES)}
    counter, scores = validation.counter, validation.scores()
    model = Model("countbenthos", recipe, "buried animals", classes, counter, None, scores)  # type: ignore[arg-type]
    with Staging() as staging:
        model.save(staging.path(tool.model))
        if tool.report or tool.tables:
            training_report(validation, recipe, cautions).write(staging, tool.report, tool.tables)
        work.advance(1)
    return CoreScores(**scores)


def _refuse_copies(cores: Sequence[Core]) -> None:
    first: dict[bytes, Core] = {}
    for core in cores:
        if (same := first.setdefault(hashlib.sha256(core.echoes.tobytes()).digest(), core)) is not core:
            raise InputError(
                core.scan.path,
                f"it holds the same echoes as {same.scan.path.name}, so it could not test the model. Leave one out.",
            )


def _caution(validation: Validation, work: Work) -> None:
    true, predicted = validation.counts()
    if true.sum() < FEW_ANIMALS:
        work.warn(f"With only {true.sum()} animals, the scores are rough and the counts may be poor. Add volumes.")
    if validation.scores()["auc"] is None:
        work.warn("Every window holds an animal, so presence could not be tested. Add empty control volumes.")
    for volume, known, found in zip(validation.volumes, true, predicted, strict=True):
        if not known and found >= 3:
            work.warn(f"{volume.core.name} has no positions, but seems to hold {found} animals. Check the table.")
