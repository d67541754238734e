"""FORBID and ENFORCE_MARKERS refuse what they should, and nothing else."""

import pytest

MARKED = "def double(n):\n    # *** begin ***\n    {}\n    # *** end ***\n"


@pytest.mark.parametrize(
    ("settings", "body"),
    [
        ("FORBID = ['maximum']", "return __import__('numpy').max([n, 2 * n])"),
        ("ENFORCE_MARKERS = True", "n *= 2\n    # end\n    # begin\n    return n"),
        ("ENFORCE_MARKERS = True", "n *= 2\n    # ---- end ----\n    return n"),
        ("ENFORCE_MARKERS = True", "n *= 2\n    # = begin =\n    # = end =\n    return n"),
    ],
)
def test_a_levels_rules_catch_nothing_innocent(own_level, settings, body):
    right, cases = MARKED.format("return 2 * n"), ["call('a', 'double(1)')"]
    assert own_level(MARKED.format(body), right, cases, (), settings).passed


def test_a_region_of_ones_own_is_an_edit_outside_the_markers(own_level):
    right, cases = MARKED.format("return 2 * n"), ["call('a', 'double(1)')"]
    answer = right + "# *** begin ***\nimport os\n# *** end ***\n"
    assert own_level(answer, right, cases, (), "ENFORCE_MARKERS = True").score == 0


@pytest.mark.parametrize("edit", [("    return n", "return n"), ("'a b'", "'ab'")])
def test_other_spacing_can_be_an_edit_outside_the_markers(own_level, edit):
    stub = (
        "def double(n):\n    if n != 'a b':\n        # * begin *\n        pass\n        # * end *\n"
    )
    stub += "        return n\n"
    right = stub.replace("pass", "n *= 2")
    cases = ["call('a', 'double(1)')"]
    level = (right, cases, (), "ENFORCE_MARKERS = True", {"levels/level1/stub.py": stub})
    assert own_level(right.replace("    ", "\t"), *level).passed
    assert own_level(right.replace(*edit), *level).lead.id == "edited-outside"


def test_an_allowed_module_may_be_imported_by_keyword(own_level):
    solution = MARKED.format("return 2 * n")
    answer = MARKED.format(
        'import importlib; return importlib.import_module(name="math").prod([2, n])'
    )
    cases = ['call("two", "double(n)", {"n": 2})']
    assert own_level(answer, solution, cases, settings='FORBID = ["statistics"]').passed
    hidden_import = answer.replace('"math"', '"stat" + "istics"')
    result = own_level(hidden_import, solution, cases, settings='FORBID = ["statistics"]')
    assert result.lead.id == "forbidden"
