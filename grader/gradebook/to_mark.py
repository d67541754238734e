"""The table of answers that wait for a mark, as lines that are ready for adjustments.csv."""

from collections.abc import Callable
from pathlib import Path

from grader.gradebook.adjustments import header_for_marks
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.question_marks import answer_name
from grader.gradebook.records import Attempt
from grader.gradebook.spreadsheets import Cell, Sheet
from grader.gradebook.student_grades import StudentGrades

TO_MARK_FILE = "to_mark.csv"


def to_mark_table(
    gradebook: Gradebook, adjustments: Path, page_of: Callable[[StudentGrades, Attempt], str]
) -> Sheet:
    """Return a header, and a line with no score for each answer that waits.

    The columns begin as those of the file `adjustments` do, so that the lines can be pasted there.
    `page_of` says where an attempt can be read.
    """
    header, columns = header_for_marks(adjustments)
    table: Sheet = [list(header)]
    for level in gradebook.levels:
        for student in gradebook.rows:
            for attempt, question in student.marks[level].answers_to_mark():
                cells: dict[str, Cell] = {
                    "id": student.person.id or student.person.name,
                    "name": student.person.name,
                    "level": level,
                    "question": question.name,
                    "out_of": question.points,
                    "answer": answer_name(attempt),
                    "report": page_of(student, attempt),
                }
                row: list[Cell] = [""] * len(header)
                for column, cell in cells.items():
                    row[columns[column]] = cell
                table.append(row)
    return table
