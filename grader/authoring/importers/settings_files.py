"""Read the settings that another tool keeps as YAML or as JSON."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from grader.errors import GraderError
from grader.i18n import Phrase, phrase


def settings_in_text(text: str) -> dict[str, Any]:
    """Return the settings in some YAML, or raise."""
    refusal = phrase("These settings cannot be read:\n{text}", text=text)
    return _mapping(lambda: yaml.safe_load(text), refusal)


def settings_in_file(path: Path) -> dict[str, Any]:
    """Return the settings in a file, or raise. It is JSON unless it is named as YAML."""
    load: Callable[[bytes], Any] = json.loads
    if path.suffix in (".yaml", ".yml"):
        load = yaml.safe_load
    refusal = phrase("The settings in {path} cannot be read.", path=path)
    return _mapping(lambda: load(path.read_bytes()), refusal)


def required_files(settings: dict[str, Any], key: str, path: Path) -> list[str]:
    """Return the names of the files that a setting lists. Raise if it lists none."""
    names = settings.get(key)
    if not names or not isinstance(names, list) or not all(isinstance(one, str) for one in names):
        raise GraderError(phrase("{path} lists no files under `{key}`.", path=path, key=key))
    return names


def _mapping(load: Callable[[], Any], refusal: Phrase) -> dict[str, Any]:
    try:
        settings = load() or {}
    except (yaml.YAMLError, ValueError) as error:
        raise GraderError(refusal) from error
    if not isinstance(settings, dict):
        raise GraderError(refusal)
    return settings
