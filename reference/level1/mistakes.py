from grader.author import Mistake, Text

MISTAKES = [
    Mistake(
        "header-row-lost",
        Text(
            "One row is missing. The file has no header, but its first line was taken for one. Tell"
            " pandas that there is none, and give the columns their names yourself.",
            zh="少了一行。文件没有表头，但第一行数据被当成了表头。请告诉 pandas"
            " 文件没有表头，并自己给出列名。",
        ),
        {"header=None": "header=0"},
        {"header=None, names=[": ") #"},
        near="read_",
    ),
    Mistake(
        "rows-skipped",
        Text(
            "The first two rows are missing. The file has no header, and nothing in it is to be "
            "skipped.",
            zh="前两行不见了。文件没有表头，也没有需要跳过的行。",
        ),
        {"header=None": "header=1"},
        near=r"read_",
    ),
]
