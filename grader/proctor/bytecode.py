"""Keep test files compiled, since rewriting their assertions takes longer than running them.

pytest does the same in `__pycache__`, but each submission's folder is new. So what it wrote for the
solution is put back, with the new folder's paths and times. If pytest dislikes it, it compiles anew.
"""

import marshal
import struct
from pathlib import Path
from types import CodeType

CACHE = "__pycache__"
# A magic number and flags, then the source's time and size.
_STAMP_START, _STAMP_END = 8, 16


def read_compiled(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (folder / CACHE).glob("*-pytest-*.pyc")}


def write_compiled(folder: Path, compiled: dict[str, bytes]) -> None:
    (folder / CACHE).mkdir(exist_ok=True)
    for name, content in compiled.items():
        source = folder / f"{name.partition('.')[0]}.py"
        if source.exists():
            facts = source.stat()
            stamp = struct.pack("<LL", int(facts.st_mtime) & 0xFFFFFFFF, facts.st_size)
            code = _moved(marshal.loads(content[_STAMP_END:]), str(source))
            (folder / CACHE / name).write_bytes(
                content[:_STAMP_START] + stamp + marshal.dumps(code)
            )


def _moved(code: CodeType, file: str) -> CodeType:
    constants = [_moved(one, file) if type(one) is CodeType else one for one in code.co_consts]
    return code.replace(co_filename=file, co_consts=tuple(constants))
