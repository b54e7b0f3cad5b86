"""Core volumes that owe nothing to the product's simulator: plain shapes, multiplied by speckle."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Buckets:
    """Clams are two thin domes. Stones are one dome or a solid lump, and mussels a long pair, all as bright."""

    shape: tuple = (48, 40, 96)
    surface: float = 30  # Samples
    multiple: float | None = None  # At twice the surface, unless it is given
    radius: float = 5  # Scan points
    gap: float = 6  # Samples between a clam's shells
    pulse: float = 1
    brightness: float = 5
    relief: float = 1.5
    clams: int = 3  # At most
    others: int = 3  # At least. Every volume has as many bodies, so that brightness tells nothing.

    def volume(self, seed, number):
        """The echoes, the clams' points and the surface. Every third volume has no clams."""
        rng = np.random.default_rng([seed, number, 7])
        x, y, z = np.ogrid[tuple(map(slice, self.shape))]
        surface = self.surface + self.relief * (np.sin(x / 11 + rng.uniform(0, 6)) + 2 * y / self.shape[1] - 1)
        multiple = 2 * surface if self.multiple is None else self.multiple + surface - self.surface
        room = min((self.multiple or 2 * self.surface), self.shape[2]) - self.surface
        levels = np.ones(self.shape, np.float32) * (z > surface)
        count = 0 if number % 3 == 2 else rng.integers(self.clams // 2, self.clams) + 1
        points = self._apart(rng, self.clams + self.others)
        for index, (east, north) in enumerate(points):
            kind = "clam" if index < count else rng.choice(["dome", "lump", "mussel"])
            turned = (x - east + 1j * (y - north))[..., 0] * np.exp(1j * rng.uniform(0, 3.2))
            stretch = 1.6 if kind == "mussel" else 1.05
            out = np.hypot(turned.real / stretch, turned.imag * stretch) / (self.radius * rng.uniform(0.85, 1.15))
            near = out < 1
            down = (z - surface)[near] - rng.uniform(0.15 * room + self.pulse, 0.8 * room - self.gap - self.pulse)
            dome = down - 0.4 * self.gap * out[near][:, None] ** 2
            echo = self._echo(dome) + (kind != "dome") * 0.7 * self._echo(dome - self.gap)
            if kind == "lump":
                echo = 0.7 * (abs(down - self.gap / 2) < self.gap * np.sqrt(1 - out[near][:, None] ** 2) / 2 + 1)
            levels[near] += self.brightness * rng.uniform(0.7, 1.3) * echo
        levels *= np.exp(-1.2 * np.maximum(z - surface, 0) / room)
        levels += 0.05 + 12 * self._echo(z - surface) + 4 * self._echo(z - multiple)
        return (levels * rng.rayleigh(0.8, self.shape)).astype(np.float32), points[:count], surface[..., 0]

    def _echo(self, samples):
        return np.exp(-0.5 * np.minimum((samples / self.pulse) ** 2, 50))

    def _apart(self, rng, count):
        points = np.empty((0, 2), int)
        for point in rng.integers(2, np.subtract(self.shape[:2], 2), (40 * count, 2)):
            if len(points) < count and not (np.hypot(*(points - point).T) < 2.2 * self.radius).any():
                points = np.vstack([points, point])
        return points

    def write(self, folder, count, seed):
        """The volumes' files, the table of positions, and the true counts."""
        folder.mkdir(parents=True, exist_ok=True)
        files, rows, counts = [folder / f"b{number:02}.npy" for number in range(count)], ["volume,x,y"], []
        for number, file in enumerate(files):
            echoes, clams, _ = self.volume(seed, number)
            np.save(file, echoes)
            rows += [f"{file.stem},{x},{y}" for x, y in clams]
            counts.append(len(clams))
        (folder / "positions.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
        return files, folder / "positions.csv", np.array(counts)
