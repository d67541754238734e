"""An Educoder level becomes a level with one command."""

from ..support import run, slow, write


@slow
def test_an_educoder_level_that_writes_a_file(tmp_path):
    answer = "def save(n):\n    open('out.txt', 'w').write(f'half {n / 2}')\n"
    files = {"step1/task.py": answer, "main.py": "from step1 import task\ntask.save(int(input()))"}
    write(tmp_path, files | {"sets/1.txt": "3", "sets/2.txt": "8"})
    flags = ["--runner", "main.py", "--inputs", "sets", "--writes", "out.txt"]
    run("new", "c", "--from", "step1/task.py", *flags, cwd=tmp_path)
    wrong, idle = answer.replace("n / 2", "len(str(n))"), "def save(n): print(n)"
    for text, words in {answer: "PASSED", wrong: "Line 1 of `out.txt`", idle: "no file"}.items():
        write(tmp_path, {"a.py": text})
        assert words in run("run", "1", "a.py", "--course", "c", cwd=tmp_path).stdout
