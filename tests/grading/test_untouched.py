"""A file counts as the untouched stub only if it is the same program."""

import pytest

from grader.submission.regions_and_definitions import Outline

STUB = """\
def total(numbers):
    # *** begin ***
    result = 0
    for number in numbers:
        result += number
        return result
    # *** end ***
"""
FIXED = STUB.replace("        return", "    return")
CASES = ["call('a', 'total([1, 2, 3])')"]


@pytest.mark.parametrize(
    ("stub", "answer"),
    [
        (STUB, FIXED),
        ("if a:\n    b()\n  c()", "if a:\n    b()\nc()"),
        ("if a:\n        b()\n\tc()", "if a:\n        b()\n        c()"),
        ("print('a b')", "print('a  b')"),
        ("print('#1')", "print('#2')"),
        ("print(f'{a=}')", "print(f'{a = }')"),
        ("text = '''a\nb'''", "text = '''a\n\nb'''"),
        ("text = '''\n# a\n'''", "text = '''\n# b\n'''"),
        ("words = [\n'begin'\n]", "words = [\n'end'\n]"),
        ("x = nota", "x = not a"),
        ("x = a * * b", "x = a ** b"),
        ("x = 'a # b", "x = 'a # b'"),
        ("f(\nif a:\nb()", "f(\nif a:\n    b()"),
    ],
)
def test_a_change_is_seen(stub, answer):
    assert not Outline(answer).is_untouched(Outline(stub))
    assert Outline(stub).is_untouched(Outline(stub))


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "# Later.\n",
        STUB.replace("    ", "\t"),
        STUB.replace(" = ", "=").replace("\n", "  # Note.\n\n"),
        STUB.replace("# *** begin ***", "'''* begin *'''").replace("# *** end ***", ""),
    ],
)
def test_comments_markers_and_spacing_are_no_change(answer):
    assert Outline(answer).is_untouched(Outline(STUB))


def test_fixing_the_indentation_passes(own_level):
    result = own_level(FIXED, FIXED, CASES, files={"levels/level1/stub.py": STUB})
    assert result.score == 100


def test_a_wrong_change_of_spacing_is_not_called_unwritten(own_level):
    stub = "def greet():\n    # *** begin ***\n    return 'ab'\n    # *** end ***\n"
    files = {"levels/level1/stub.py": stub}
    answer = stub.replace("ab", "a  b")
    result = own_level(answer, stub.replace("ab", "a b"), ["call('a', 'greet()')"], files=files)
    assert result.without_search().lead.id == "wrong-value"
