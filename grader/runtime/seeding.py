"""One file, one grade: every source of random numbers starts each case from the same seed."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from itertools import count
from types import ModuleType
from typing import Any

# Stands in for the system's entropy, where a generator is made without a seed.
_entropy = count(1)


def _seed_random(random: Any) -> None:
    if not hasattr(seed := random.Random.seed, "original"):

        def seeded(self: Any, a: object = None, version: int = 2) -> None:
            seed(self, next(_entropy) if a is None else a, version)

        vars(seeded)["original"] = seed
        random.Random.seed = seeded
        random.seed = random._inst.seed
    random.seed(0)


def _seed_numpy(random: Any) -> None:
    random.bit_generator.randbits = lambda _bits: next(_entropy)
    random.seed(0)


_SEEDERS: dict[str, Callable[[Any], object]] = {
    "random": _seed_random,
    "numpy.random": _seed_numpy,
    "torch": lambda torch: torch.default_generator.manual_seed(0),
}


def reseed() -> None:
    for name in filter(sys.modules.__contains__, _SEEDERS):
        _seed(name, sys.modules[name])


def _seed(name: str, module: ModuleType) -> None:
    global _entropy
    _entropy = count(1)
    if isinstance(module.__loader__, SourceFileLoader):  # And not a student's own random.py.
        _SEEDERS[name](module)


class SeedingFinder:
    """An import hook that seeds those libraries which the student's code is the first to load."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _SEEDERS else None
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_seed(module: ModuleType) -> None:
                load(module)
                _seed(name, module)

            vars(spec.loader)["exec_module"] = load_and_seed
        return spec
