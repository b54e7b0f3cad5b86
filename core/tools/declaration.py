"""The kinds of parameter that tools are declared with.

A tool is a dataclass whose fields are `Annotated` with one of these kinds. A field's name in capitals
is its Processing key. The toolbox, the checks before a run and the manual all read these declarations.

They load with QGIS, and each method that a dataclass generates takes time, so they go without `eq` and `repr`.
"""

import inspect
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, dataclass, fields
from enum import Enum
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, get_args

from ..errors import BenthoscopeError

Result = TypeVar("Result")


class Group(Enum):
    """The toolbox's groups, in the order of the work."""

    START = "1. Getting started"
    PREPARE = "2. Prepare backscatter"
    SAMPLES = "3. Prepare samples"
    CLASSIFY = "4. Classify the seabed"
    JUDGE = "5. Judge and deliver a map"


@dataclass(frozen=True)
class Layer:
    """The features of a QGIS layer: all of them, or the selected or filtered ones."""

    name: str
    path: Path | None  # Its file, if it has one
    crs: str  # Empty if it has none
    columns: Mapping[str, Sequence[Any]]  # Text, numbers and None
    shapes: Sequence[bytes | None]  # As WKB


# Writes features where core cannot. It is given a `Staging`, a `files.features.Layout` and the batches.
FeatureWriter = Callable[[Any, Any, Iterable[Any]], None]


@dataclass(frozen=True, eq=False, repr=False)
class Kind:
    label: str
    help: str = ""
    _: KW_ONLY
    advanced: bool = False

    def checked(self, value: Any) -> Any:
        """The value as the workflow wants it, or an error that says what is allowed."""
        return value

    def paths(self, value: Any) -> list[Path]:
        """The files that a checked value names."""
        return []


@dataclass(frozen=True, eq=False, repr=False)
class Number(Kind):
    minimum: float = -math.inf
    maximum: float = math.inf
    whole: bool = False

    def checked(self, value: Any) -> float:
        if not (math.isfinite(value) and self.minimum <= value <= self.maximum) or (self.whole and value % 1):
            raise BenthoscopeError(
                f"{self.label} is {value:g}. Give a {'whole ' * self.whole}number "
                f"from {self.minimum:g} to {self.maximum:g}."
            )
        return int(value) if self.whole else float(value)


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Kind):
    options: tuple[str, ...] = ()

    def checked(self, value: Any) -> str:
        if value not in self.options:
            raise BenthoscopeError(f"{self.label} is '{value}'. Choose one of: {', '.join(self.options)}.")
        return str(value)


class Choices(Choice):
    """Any of the options, as a list or parted by commas."""

    def checked(self, value: Any) -> Any:
        given = re.findall(r"[\w-]+", value.lower()) if isinstance(value, str) else value
        chosen = {Choice.checked(self, option) for option in given}
        return tuple(option for option in self.options if option in chosen)


@dataclass(frozen=True, eq=False, repr=False)
class Sizes(Kind):
    """Whole numbers of cells, as a list or as text."""

    minimum: int = 1
    maximum: int = 256

    def checked(self, value: Any) -> tuple[int, ...]:
        given = re.findall(r"[^\s,;-]+", value) if isinstance(value, str) else [str(n) for n in value]
        if len(given) > 20 or not all(
            re.fullmatch("[0-9]{1,3}", n) and self.minimum <= int(n) <= self.maximum for n in given
        ):
            raise BenthoscopeError(
                f"{self.label} is '{value}'. Give up to 20 whole numbers from {self.minimum} to {self.maximum}, "
                "parted by commas."
            )
        return tuple(map(int, given))


class Crs(Kind):
    """Anything that PROJ reads, such as `EPSG:32631`."""


class PathKind(Kind):
    def checked(self, value: Any) -> Any:
        return Path(value).absolute() if isinstance(value, str | Path) else value

    def paths(self, value: Any) -> list[Path]:
        return [value] if isinstance(value, Path) else []


class Files(Kind):
    def checked(self, value: Any) -> list[Path]:
        return [Path(path).absolute() for path in ([value] if isinstance(value, str | Path) else value)]

    def paths(self, value: Any) -> list[Path]:
        return list(value)


class Folder(PathKind):
    pass


class RasterInput(PathKind):
    pass


class Rasters(Files):
    pass


class TableInput(PathKind):
    """A CSV or XLSX file."""


class FileInput(PathKind):
    """A file of a kind that the label names."""


class ModelInput(PathKind):
    pass


class LayerInput(PathKind):
    """A `Layer`, or a GeoJSON file."""

    def paths(self, value: Any) -> list[Path]:
        return super().paths(value.path if isinstance(value, Layer) else value)


class SurveyInput(LayerInput):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Field(Kind):
    """The name of a field of the layer in the parameter `of`, or with `several` a list of numeric ones."""

    of: str = "samples"
    several: bool = False

    def checked(self, value: Any) -> Any:
        return value.split(";") if self.several and isinstance(value, str) else value


class Text(Kind):
    pass


class Flag(Kind):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Output(PathKind):
    """A file to write. `usual` says whether QGIS makes an optional one unless told not to."""

    usual: bool = True
    suffixes: ClassVar[tuple[str, ...]] = ()

    def checked(self, value: Any) -> Any:
        value = super().checked(value)
        if isinstance(value, Path) and self.suffixes and value.suffix.lower() not in self.suffixes:
            raise BenthoscopeError(
                f"{self.label} cannot be saved as {value.name}. Give a name that ends in {' or '.join(self.suffixes)}."
            )
        return value


class SurveyOutput(Output):
    suffixes = (".geojson",)


class RasterOutput(Output):
    suffixes = (".tif", ".tiff")


class ReportOutput(Output):
    suffixes = (".html", ".htm")


class ModelOutput(Output):
    pass


class FeaturesOutput(Output):
    """A file, or a `FeatureWriter`."""

    suffixes = (".csv", ".geojson")


class FolderOutput(Output):
    pass


@dataclass(frozen=True, repr=False)
class Parameter:
    """One field of a tool or of its result."""

    name: str
    kind: Kind
    required: bool
    default: Any

    @property
    def key(self) -> str:
        return self.name.upper()


def declared(holder: Any) -> Iterator[Parameter]:
    """The fields of a tool or a result, given as a class or an instance."""
    for field in fields(holder):
        required = field.default is MISSING
        yield Parameter(field.name, get_args(field.type)[1], required, None if required else field.default)


class Tool(Generic[Result]):
    """The inputs, options and outputs of one tool. Its docstring is its help.

    The class's name in lower case is the tool's id, and the name of its module in `workflows`.
    """

    title: ClassVar[str]
    group: ClassVar[Group]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    @classmethod
    def id(cls) -> str:
        return cls.__name__.lower()

    @classmethod
    def help(cls) -> list[str]:
        """The paragraphs of the docstring."""
        return [" ".join(paragraph.split()) for paragraph in (inspect.getdoc(cls) or "").split("\n\n")]

    @classmethod
    def results(cls) -> list[Parameter]:
        """What the tool returns beside the files that it was told to write."""
        result = get_args(cls.__orig_bases__[-1])[0]  # type: ignore[attr-defined]
        return [] if result is type(None) else list(declared(result))
