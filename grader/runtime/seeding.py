"""Start every source of random numbers from the same seed in each case.

So the same file always gets the same grade.
"""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from itertools import count
from types import ModuleType
from typing import Any

_SEED = 0
# This counter replaces the system's entropy, where a generator is made without a seed.
_entropy = count(1)
_is_paused = False


def _seed_random(random: Any) -> None:
    """Seed the `random` module, and make its new generators take their seeds from `_entropy`."""
    current_seed = random.Random.seed
    is_patched = hasattr(current_seed, "original")
    if not is_patched:
        # The parameters have the names that they have in `random.Random.seed`.
        def seeded(self: Any, a: object = None, version: int = 2) -> None:
            if a is None:
                a = next(_entropy)
            current_seed(self, a, version)

        vars(seeded)["original"] = current_seed
        random.Random.seed = seeded
        random.seed = random._inst.seed
    random.seed(_SEED)


def _seed_numpy(numpy_random: Any) -> None:
    """Seed `numpy.random`, and make its new generators take their seeds from `_entropy`."""
    numpy_random.bit_generator.randbits = lambda _bits: next(_entropy)
    numpy_random.seed(_SEED)


def _seed_torch(torch: Any) -> None:
    torch.default_generator.manual_seed(_SEED)


_SEEDERS: dict[str, Callable[[Any], None]] = {
    "random": _seed_random,
    "numpy.random": _seed_numpy,
    "torch": _seed_torch,
}


def pause() -> None:
    """Make `reseed` do nothing, since a notebook's random numbers go on from cell to cell."""
    global _is_paused
    _is_paused = True


def resume() -> None:
    """Undo `pause`."""
    global _is_paused
    _is_paused = False


def reseed() -> None:
    """Reset the random numbers of each library that is loaded."""
    if _is_paused:
        return
    for name in _SEEDERS:
        if name in sys.modules:
            _seed_library(name, sys.modules[name])


def _seed_library(name: str, module: ModuleType) -> None:
    global _entropy
    _entropy = count(1)
    # A student's own random.py has another loader, and is left alone.
    if isinstance(module.__loader__, SourceFileLoader):
        _SEEDERS[name](module)


class SeedingFinder:
    """An import hook that seeds those libraries which the student's code is the first to load."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Return a spec whose loader also seeds the library, or None for any other module."""
        if name not in _SEEDERS:
            return None

        spec = PathFinder.find_spec(name, path)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_seed(module: ModuleType) -> None:
                load(module)
                _seed_library(name, module)

            vars(spec.loader)["exec_module"] = load_and_seed
        return spec
