"""Tell whether a test asks where its data lies in memory. Copies cannot answer that truly."""

from types import CodeType, FunctionType
from typing import Any

_NAMES = {"base", "_base", "data_ptr", "is_set_to", "may_share_memory", "shares_memory"}


def inspects_memory(function: Any) -> bool:
    """Say whether a test function, or a helper of its module, uses a name that shows an address."""
    if not isinstance(function, FunctionType):
        return False
    seen = set()
    unseen = [function.__code__]
    while unseen:
        code = unseen.pop()
        if code in seen:
            continue
        seen.add(code)
        if _NAMES.intersection(code.co_names):
            return True
        unseen += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        for helper in map(function.__globals__.get, code.co_names):
            if type(helper) is FunctionType and helper.__globals__ is function.__globals__:
                unseen.append(helper.__code__)
    return False
