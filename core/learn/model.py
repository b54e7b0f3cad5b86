"""The model file: a ZIP archive of `model.json` and plain `.npy` arrays. Reading one runs no code from it."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..about import version
from ..cores.recipe import CoreRecipe
from ..errors import BenthoscopeError, InputError
from ..files.archives import DAMAGE, LONGEST_JSON, decoded, encoded, read_json, write_json
from ..rasters.glcm import Glcm
from ..rasters.neighbourhoods import Moments, Typical, Value
from ..rasters.patches import Cells, Statistics
from ..rasters.styles import Classes, distinct_colours
from ..rasters.terrain import Terrain
from ..rasters.weyl import Weyl
from ..work import Work
from . import soundness
from .calibration import Bounded, Tempered
from .cnn import Cnn
from .core_networks import Counter
from .core_tally import Tally
from .curves import CurveRecipe
from .domain import Domain
from .examples import Predictor
from .forests import Forest
from .predictors import Constant, Decoded, Duels, Gaussians, Linear, Mean, Projected, Radial, Scaled
from .recipes import Input, RasterRecipe
from .scenes import SceneRecipe, Slope
from .unet import UNet

FORMAT = 1
LARGEST = 1_000_000_000  # Bytes, unpacked

Learnt = TypeVar("Learnt")
Sampled = TypeVar("Sampled")


@dataclass(frozen=True)
class Model(Generic[Learnt, Sampled]):
    """One for the seabed has a `Predictor` and a `Domain`. One for cores has a `Counter`, and no domain."""

    tool: str  # The id of the one that applies it
    recipe: Any  # How its features are made
    field: str  # Of the samples
    classes: dict[str, int]  # Each one's code, in the predictor's order. There is none for a quantity.
    predictor: Learnt
    domain: Sampled
    scores: dict[str, float | None]  # On held-out samples

    def legend(self) -> Classes:
        return Classes({code: name for name, code in self.classes.items()}, distinct_colours(len(self.classes)))

    def codes(self, probabilities: NDArray) -> NDArray:
        return np.array(list(self.classes.values()), self.legend().dtype)[probabilities.argmax(axis=1)]

    def predict(self: "Model[Predictor, Domain]", x: NDArray, known: NDArray | None = None) -> NDArray:
        """For each row, the probabilities or the quantity and its error; and then 1 if it is like the samples.

        A U-Net's probabilities come from whole images, and are given as `known`.
        """
        if not len(x):
            return np.empty((0, (len(self.classes) or 2) + 1), np.float32)
        return np.hstack([self.predictor(x) if known is None else known, self.domain(x)[:, None]], dtype=np.float32)

    def tell_scores(self, work: Work) -> None:
        known = ", ".join(f"{name} {value:.3g}" for name, value in self.scores.items() if value is not None)
        if known:
            work.log(f"The model of {self.field} scored, on held-out samples: {known}.")
        else:
            work.warn("No sample could test this model, so its accuracy is unknown and its confidence means little.")

    def save(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            content = {"format": FORMAT, "benthoscope": version(), "model": encoded(self, archive)}
            write_json(archive, "model.json", content)
            _refuse_large(archive, path)

    @classmethod
    def load(cls, path: Path, tool: str) -> "Model":
        if not path.is_file():
            raise InputError(path, "there is no such file. Choose the model that a training tool wrote.")
        try:
            with zipfile.ZipFile(path) as archive:
                _refuse_large(archive, path)
                content = read_json(archive, "model.json")
                if content["format"] > FORMAT:
                    raise InputError(
                        path, f"it was made by a newer Benthoscope ({content.get('benthoscope')}). Upgrade the plugin."
                    )
                model: Model = decoded(content["model"], archive, _PARTS, set())
            if model.tool != tool:
                raise InputError(path, f"it is a model for the tool '{model.tool}'. Run that, or choose another model.")
            soundness.check(model)
        except BenthoscopeError:
            raise
        except DAMAGE as error:
            raise InputError(
                path, "it is damaged, or is not a Benthoscope model. Copy it again, or train a new one."
            ) from error
        return model


def _refuse_large(archive: zipfile.ZipFile, path: Path) -> None:
    unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > LARGEST or archive.getinfo("model.json").file_size > LONGEST_JSON:
        raise InputError(
            path,
            f"it unpacks to over {LARGEST / 1e9:g} GB, or {LONGEST_JSON / 1e6:g} MB besides its arrays, which is the "
            "limit for a model. Train one with fewer classes or features, or another classifier.",
        )


# All that a file may hold. Their names and their fields' are the format.
_PARTS: tuple[type, ...] = (
    Model, Domain, RasterRecipe, CurveRecipe, Input, Value, Moments, Typical, Terrain, Statistics, Glcm, Weyl, Cells,
    Bounded, Tempered, Cnn, Forest, Constant, Decoded, Duels, Gaussians, Linear, Mean, Projected, Radial, Scaled,
    SceneRecipe, Slope, UNet, CoreRecipe, Counter, Tally,
)  # fmt: skip
