"""What the code prints is shown once, beside the case that printed it."""

from grader.render.console import plain_text
from grader.render.terminal import render

from ..support import HALVED, cost_after, solution

MAIN = "def show():\n    print(1)\nif __name__ == '__main__':\n    {}\n"


def test_each_case_has_its_own_output_whatever_forms_were_tried(grade):
    # This fails in every form but one, so several are tried.
    answer = cost_after("print('rows', len(X))", "assert theta.ndim == 1", top="print('loaded')")
    result = grade(2, answer)
    public = [case for case in result.cases if not case.hidden]
    assert result.file_output.on_load == "loaded\n"
    assert [case.printed.count("rows") for case in public] == [1] * len(public)
    assert result.printed.count("\n") == 1 + len(public)
    assert f"Printed in “{public[0].title}”:\n  rows" in plain_text(render(result))


def test_a_script_that_prints_the_same_in_each_case_is_shown_once(grade):
    result = grade(1, "print('hello')\n" + solution(1))
    assert result.passed and result.printed == result.file_output.on_load
    assert result.printed.count("hello") == 1


def test_a_main_block_that_would_print_is_mentioned(grade):
    assert "does not run the code under" in plain_text(
        render(grade(3, HALVED + MAIN.format("show()")))
    )
    assert not grade(3, HALVED + MAIN.format("x = 1")).file_output.main_block_prints
    assert not grade(1, solution(1) + MAIN.format("show()")).file_output.main_block_prints


def test_too_much_output_is_cut_and_says_so(grade):
    result = grade(2, cost_after("print('多' * 50_000)"))
    assert result.file_output.is_cut and 60_000 < len(result.printed.encode()) <= 64 << 10


def test_a_program_that_fails_shows_what_it_had_printed(own_level):
    answer = "print('so far')\nif input() == 'b':\n    1 / 0\n"
    cases = ["program('a', stdin='a')", "program('b', stdin='b')"]
    result = own_level(answer, "print('so far')\n", cases)
    assert [case.printed for case in result.cases] == ["", "so far\n"]


def test_a_function_that_prints_for_a_runner_is_told_that_it_gives_none(own_level):
    answer = "def double(n):\n    print(7)\n    twice = 3 * n\n"
    files = {"levels/level1/runner.py": "from double import double\nprint(f'{double(2):d}')\n"}
    right = "def double(n):\n    return 2 * n\n"
    result = own_level(answer, right, ["program('a')"], settings="MODULE = 'double'", files=files)
    assert (result.lead.id, result.lead.line, result.printed) == ("returns-none", 1, "7\n")
