"""Recognise a magic that is typed without its `%`, such as `pip install numpy`.

IPython accepts that in a cell of one line. The names are listed here because loading IPython to
ask it would slow down every notebook that has a short cell.
"""

import keyword

from grader.submission.tokens import logical_lines

_LINE_MAGICS = """
    alias alias_magic autoawait autocall automagic autoreload autosave bookmark cat cd clear cls
    code_wrap colors conda config connect_info cp debug dhist dirs doctest_mode ed edit env gui hist
    history killbgscripts ldir less lf lk ll load load_ext loadpy logoff logon logstart logstate
    logstop ls lsmagic lx macro magic mamba man matplotlib micromamba mkdir more mv notebook page
    pastebin pdb pdef pdoc pfile pinfo pinfo2 pip popd pprint precision prun psearch psource pushd
    pwd pycat pylab qtconsole quickref recall rehashx reload_ext rep rerun reset reset_selective rm
    rmdir run save sc set_env sx system tb time timeit unalias unload_ext uv who who_ls whos xdel
    xmode
""".split()  # noqa: SIM905
_CALL_OR_ASSIGNMENT_TOKENS = {
    "(", "=", ":=", "+=", "-=", "*=", "/=", "//=", "%=", "**=", "@=", "&=", "|=", "^=", "<<=",
    ">>=",
}  # fmt: skip


def with_percent_sign(cell: str) -> str:
    """Return the cell with `%` in front if it is a magic without one, and otherwise unchanged."""
    line = cell.strip()
    if not line or "\n" in line:
        return cell
    first_word = line.split(maxsplit=1)[0]
    if first_word not in _LINE_MAGICS or _may_be_python(line):
        return cell
    return cell.replace(line, f"%{line}")


def _may_be_python(line: str) -> bool:
    """Return whether the line could do something as Python, with a variable named like a magic.

    In IPython such a variable wins. A line like `ls -l` does nothing as Python, so it is a magic.
    """
    tokens = next(logical_lines(line)).tokens
    has_argument = len(tokens) > 1 and tokens[1].isidentifier() and not keyword.iskeyword(tokens[1])
    if has_argument:
        return False
    return any(token in _CALL_OR_ASSIGNMENT_TOKENS for token in tokens)
