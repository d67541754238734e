"""Random histories of a term. Each step is done to both the model and the real grader.

A step is a kind and a seed. It makes its choices from the model as it then is, so a history with
steps left out is still a history, and one that fails can be cut down.
"""

import os
import shutil
import signal
import zipfile
from datetime import datetime, timedelta, timezone
from random import Random

from ..lms.downloads import zipped
from ..support import write
from .comparison import Comparison, compare_table, label
from .model import (
    DAY,
    MINUTE,
    ZONE,
    Answer,
    Assignment,
    Attempt,
    Level,
    Override,
    RosterRow,
    Term,
)
from .product import Product

# How often each kind of step is taken. Each is a method of `Driver`.
STEPS = {
    "evaluate": 30,
    "save_draft": 3,
    "download": 6,
    "edit_roster": 7,
    "add_override": 16,
    "delete_override": 3,
    "edit_override": 7,
    "edit_course": 6,
    "change_policy": 5,
    "batch": 2,
    "dry_run": 1,
    "move_clock": 14,
    "restart": 2,
    "kill_after_evaluate": 2,
    "restore_backup": 1,
}
LEVELS = ["level1", "level2", "level3"]
TWO_ASSIGNMENTS = {"lab1": LEVELS[:2], "lab2": LEVELS[2:]}
ONE_ASSIGNMENT = {"lab1": LEVELS}
# The clocks change two days after each of these.
FIRST_DAYS = [datetime(2026, 10, 30, 9, tzinfo=ZONE), datetime(2027, 3, 12, 9, tzinfo=ZONE)]
OVERRIDE_KINDS = ["change", "score", "due", "minutes", "attempts", "excused"]
ADJUSTMENT_COLUMNS = ["student_id", "assignment", "level", "comment", *OVERRIDE_KINDS]
BATCH = ["batch", "--out", "out", "--jobs", "1"]
SECOND = timedelta(seconds=1)
HISTORY_LENGTHS = [10, 10, 15, 15, 20, 40]


def random_history(seed):
    random = Random(seed)
    length = random.choice(HISTORY_LENGTHS)
    kinds = random.choices(list(STEPS), list(STEPS.values()), k=length)
    return [(kind, random.getrandbits(32)) for kind in kinds]


def play(launcher, folder, seed, history):
    """Take the steps, and compare after each. A failure tells the story so far."""
    with Product(launcher, folder) as product:
        driver = Driver(product)
        try:
            for kind, step_seed in [("begin", seed), *history]:
                driver.take(kind, step_seed)
        except AssertionError as error:
            raise AssertionError("\n".join([f"Seed {seed}:", *driver.story, str(error)])) from error


class Driver:
    def __init__(self, product):
        self.product = product
        self.story = []
        self.codes = {}
        # The lines of adjustments.csv, each with its person and its override in the model.
        self.adjustments = []
        self.last_number = 10

    def take(self, kind, seed):
        self.random = Random(seed)
        getattr(self, kind)()
        self.term.note_passes()
        Comparison(self.term, self.product, self.codes).require_agreement()
        self.set_clock(self.term.now + SECOND)

    def tell(self, text):
        self.story.append(f"  {self.term.now.astimezone(ZONE):%m-%d %H:%M:%S %Z}  {text}")

    def new_number(self):
        self.last_number += 1
        return self.last_number

    def new_id(self):
        return f"00{self.new_number()}"

    def new_name(self):
        letters = [chr(ord("a") + int(digit)) for digit in str(self.new_number())]
        return "Kim" + "".join(letters)

    def set_clock(self, now):
        self.term.now = now
        self.product.launcher.set_clock(now)

    def some_deadline(self, earliest_day, latest_day):
        day = self.first_day + DAY * self.random.randint(earliest_day, latest_day)
        hour, minute = self.random.choice([(23, 59), (20, 0), (12, 0)])
        return day.replace(hour=hour, minute=minute).astimezone(timezone.utc)

    def some_student_and_level(self):
        """The first students and levels are chosen most, so that their steps meet."""
        students = self.term.students
        student = self.random.choices(students, [3**-i for i in range(len(students))])[0]
        return student, self.random.choices(list(self.term.edited), [3, 1, 2])[0]

    def some_answer(self):
        return Answer(self.random.choice([2, 2, 2, 2, 3]), self.random.randint(1, 6))

    def some_boundary(self, student, level):
        """Return a time at, or just before, one at which a rule changes for a student."""
        late_from, closed_from = self.term.limits(student, level)
        next_day = late_from.astimezone(ZONE) + DAY * self.random.randint(1, 2)
        moments = [late_from, next_day, closed_from, self.term.assignment_of(level).opens]
        moment = self.random.choice([each for each in moments if each]).astimezone(timezone.utc)
        return moment + SECOND * self.random.choice([-1800, -30, -3, -1, 0, 1800])

    # The steps.

    def begin(self):
        self.first_day = self.random.choice(FIRST_DAYS)
        course = dict.fromkeys(LEVELS, Level(2, (1, 2, 3, 4), "Wording0"))
        self.term = Term(self.first_day.astimezone(timezone.utc), course)
        self.set_clock(self.term.now)
        for level in course:
            self.write_level(level)
        rows = [RosterRow(self.new_id(), self.new_name()) for _ in range(3)]
        self.write_roster(rows)
        self.term.enrol(rows)
        self.tell(f"The roster is {describe_roster(rows)}")

        first_options = ["--course", "course", "--roster", "roster.csv"]
        layout = self.random.choice([ONE_ASSIGNMENT, TWO_ASSIGNMENTS, TWO_ASSIGNMENTS])
        for name, levels in layout.items():
            assignment = Assignment(name, dict.fromkeys(levels, 1), self.term.now)
            self.term.assignments[name] = assignment
            options = [*first_options, "--zone", ZONE.key]
            for level in levels:
                options += ["--level", level]
            for setting in ("times", "keep", "penalty", "attempts", "weight"):
                options += self.choose_setting(assignment, setting)
            if self.random.random() < 0.25:
                assignment.in_order = True
                options.append("--in-order")
            self.assign(name, options)
            first_options = []
        self.start_server()

    def evaluate(self, *, wait=True):
        student, level = self.some_student_and_level()
        answer = self.some_answer()
        reply = self.product.evaluate(self.codes[student], level, source(level, answer), wait)
        self.tell(f"{label(student)} evaluates {level} {answer}: {reply.status}")
        if not self.term.may_evaluate(student, level):
            assert reply.status == 403, "The model refuses this attempt."
            return
        assert reply.status in (200, 202), f"The model accepts this attempt. {reply.text}"
        student.attempts.append(Attempt(level, answer, self.term.now, is_download=False))
        if wait:
            expected = self.term.published[level].score(answer)
            assert reply.json["score"] == expected, f"Told {reply.json['score']}, not {expected}."

    def save_draft(self):
        student, level = self.some_student_and_level()
        if not self.term.is_open(student, level):
            return
        self.tell(f"{label(student)} saves a draft of {level}")
        path = f"/api/levels/{level}/draft"
        saved = self.product.ask(path, self.codes[student])
        assert saved.status == 200, saved.text
        body = {"code": f"# Draft {self.new_number()}\n", "base": saved.json["version"]}
        assert self.product.ask(path, self.codes[student], body, "PUT").status == 200
        student.drafts[level] = body["code"]

    def download(self):
        """Grade a Blackboard download, whose names say when each file was sent."""
        _, first_level = self.some_student_and_level()
        assignment = self.term.assignment_of(first_level)
        files = {}
        for student in self.random.sample(self.term.students, 2):
            level = self.random.choice([first_level, *assignment.weights])
            sent = self.some_boundary(student, level)
            if sent > self.term.now:
                sent = self.term.now - MINUTE * self.random.randint(1, 600)
            taken = [attempt.time for attempt in student.attempts]
            while sent in taken or is_in_repeated_hour(sent):
                sent -= 7 * MINUTE
            answer = self.some_answer()
            stamp = f"{sent.astimezone(ZONE):%Y-%m-%d-%H-%M-%S}"
            files[f"Lab_{student.id}_attempt_{stamp}_{level}.py"] = source(level, answer)
            student.attempts.append(Attempt(level, answer, sent, is_download=True))
            self.tell(f"A download has {label(student)}'s {level} {answer}, sent {stamp}")

        name = f"download{self.new_number()}.zip"
        write(self.product.folder, {name: zipped(files)})
        os.utime(self.product.folder / name, (self.term.now.timestamp(),) * 2)
        assignment.downloaded_at = self.term.now
        self.batch(name, "--assignment", assignment.name)

    def batch(self, *options):
        arguments = [*BATCH, *options]
        if self.random.random() < 0.25:
            seconds = round(self.random.uniform(0, 0.3), 2)
            self.tell(f"batch {' '.join(options)} is killed after {seconds} s")
            self.product.interrupt(arguments, seconds)
        self.tell(f"batch {' '.join(options)}")
        self.product.must_run(*arguments)
        self.term.publish()
        compare_table(self.term, "out/grades.csv", self.product.written_grades())

    def dry_run(self):
        options = self.random.choice([BATCH, ["assign", "lab1", "--out", "out"]])
        options = [*options, "--assignment", "lab1"] if options is BATCH else options
        self.tell(f"{options[0]} lab1 --weight level1=7 --dry-run")
        self.product.must_run(*options, "--weight", "level1=7", "--dry-run")

    def edit_roster(self):
        rows = self.changed_roster()
        self.write_roster(rows)
        command = self.random.choice([BATCH, ["assign", "lab1", "--out", "out"]])
        finished = self.product.run(*command, "--roster", "roster.csv")
        self.tell(f"{command[0]} --roster {describe_roster(rows)}: status {finished.status}")
        if finished.status == 2:
            assert self.term.may_refuse(rows), f"The model accepts this roster. {finished.output}"
            return
        self.term.enrol(rows)
        self.term.publish()
        self.hand_out_codes()
        if any(student not in self.codes for student in self.term.students):
            self.restart()

    def changed_roster(self):
        students = self.term.students
        rows = [RosterRow(student.id, student.name) for student in students]
        self.random.shuffle(rows)
        row, other, *rest = rows
        dropped = [person for person in self.term.people if not person.enrolled]
        choices = [
            [*rows, RosterRow(self.new_id(), self.new_name())],
            [RosterRow(row.id, self.new_name()), other, *rest],
            [RosterRow(self.new_id(), row.name), other, *rest],
            [RosterRow(self.new_id(), self.new_name(), row.id), other, *rest],
            # Excel has dropped the zeros.
            [RosterRow(each.id.lstrip("0"), each.name) for each in rows],
            # A new row has pushed a name down, or the names were sorted without the ids.
            [RosterRow(row.id, self.new_name()), RosterRow(self.new_id(), row.name), other, *rest],
            [RosterRow(row.id, other.name), RosterRow(other.id, row.name), *rest],
        ]
        if rest:
            choices += 3 * [[other, *rest]]
        for person in dropped:
            choices += 4 * [[*rows, RosterRow(person.id, person.name)]]
            choices += [[*rows, RosterRow(self.new_id(), person.name)]]
        return self.random.choice(choices)

    def add_override(self):
        student, level = self.some_student_and_level()
        assignment = self.term.assignment_of(level)
        kind = self.random.choices(OVERRIDE_KINDS, [8, 3, 4, 2, 1, 1])[0]
        value = {
            "change": self.random.choice([-30, -5, 5, 10, 40]),
            "score": self.random.choice([0, 60, 100]),
            "due": self.some_deadline(0, 6),
            "minutes": self.random.choice([30, 240]),
            "attempts": self.random.randint(1, 2),
            "excused": "yes",
        }[kind]
        whole_share = 0.35 if kind in ("change", "score") else 0.6
        if kind == "excused" or self.random.random() < whole_share:
            level = ""
        # The manual does not say how two extensions, or two grants of time, add up.
        earlier = [each for each in student.overrides if each.assignment == assignment.name]
        if kind not in ("change", "score") and any(each.kind == kind for each in earlier):
            return

        override = Override(assignment.name, level, kind, value)
        self.term.override(student, override)
        line = {
            "student_id": student.id,
            "assignment": assignment.name,
            "level": level,
            kind: on_the_clock(value) if kind == "due" else value,
            "comment": f"Note {self.new_number()}",
        }
        self.adjustments.append((line, student, override))
        self.tell(f"adjustments.csv gains {line}")
        self.write_adjustments()

    def delete_override(self):
        if not self.adjustments:
            return
        line, person, override = self.adjustments.pop(self.random.randrange(len(self.adjustments)))
        person.overrides = [each for each in person.overrides if each is not override]
        self.tell(f"adjustments.csv loses {line}")
        self.write_adjustments()

    def edit_override(self):
        """Edit a line in a way that must leave it with the work that it was given for."""
        # A line that is out of force for a while is given to its student anew, by its id.
        lines = [
            (line, person, override)
            for line, person, override in self.adjustments
            if person.enrolled and person.id == line["student_id"] and override.kind == "change"
        ]
        if not lines:
            return
        edits = [self.mistype_level, self.take_out_and_put_back, self.insert_above, self.narrow]
        self.random.choice(edits)(*self.random.choice(lines))
        self.tell(f"adjustments.csv is now {[line for line, _, _ in self.adjustments]}")
        self.write_adjustments()

    def mistype_level(self, line, person, override):
        others = [level for level in LEVELS if override.level not in ("", level)]
        self.for_a_while(line, line | {"level": self.random.choice(["levl2", *others])})

    def take_out_and_put_back(self, line, person, override):
        self.for_a_while(line, {})

    def for_a_while(self, line, other):
        self.tell(f"For a while, {line} is {other}")
        lines = [other if each is line else each for each, _, _ in self.adjustments]
        self.product.write_table("out/adjustments.csv", ADJUSTMENT_COLUMNS, lines)
        self.product.downloaded_grades()

    def insert_above(self, line, person, override):
        """Change a line's points, and in the same save put a new line above it."""
        line["change"] = override.value = override.value * 2
        new = Override(override.assignment, override.level, "change", 5)
        self.term.override(person, new)
        position = [each is override for each in person.overrides].index(True)
        person.overrides.insert(position, person.overrides.pop())
        position = [each is line for each, _, _ in self.adjustments].index(True)
        new_line = line | {"change": 5, "comment": f"Note {self.new_number()}"}
        self.adjustments.insert(position, (new_line, person, new))

    def narrow(self, line, person, override):
        if not override.level:
            levels = list(self.term.assignments[override.assignment].weights)
            line["level"] = override.level = self.random.choice(levels)
            override.given_on = [each for each in override.given_on if each.level == override.level]

    def edit_course(self):
        _, name = self.some_student_and_level()
        level = self.term.edited[name]
        cases = tuple(sorted(self.random.sample(range(1, 7), self.random.randint(3, 5))))
        self.term.edited[name] = self.random.choice(
            [
                level._replace(prose=f"Wording{self.new_number()}"),
                level._replace(cases=cases),
                level._replace(cases=cases),
                level._replace(factor=5 - level.factor),
            ]
        )
        self.tell(f"The teacher edits {name} to {self.term.edited[name]}")
        self.write_level(name)

    def change_policy(self):
        _, level = self.some_student_and_level()
        assignment = self.term.assignment_of(level)
        setting = self.random.choice(["times", "times", "keep", "penalty", "attempts", "weight"])
        self.assign(assignment.name, self.choose_setting(assignment, setting))

    def choose_setting(self, assignment, setting):
        """Change one setting in the model, and return the options that do the same."""
        choose = self.random.choice
        if setting == "times":
            assignment.opens = choose([None, None, None, self.some_deadline(-1, 0)])
            assignment.due = self.some_deadline(1, 3)
            assignment.closes = choose([None, assignment.due, self.some_deadline(4, 6)])
            options = []
            for name in ("opens", "due", "closes"):
                options += [f"--{name}", on_the_clock(getattr(assignment, name))]
            return options
        if setting == "keep":
            assignment.keep = choose(["best", "latest", None])
            return ["--keep", assignment.keep or "none"]
        if setting == "penalty":
            assignment.penalty = choose([0, 10, 25])
            assignment.daily_penalty = choose([0, 10, 30])
            daily = f"{assignment.daily_penalty}/day"
            return ["--late-penalty", str(assignment.penalty), "--late-penalty", daily]
        if setting == "attempts":
            assignment.attempts = choose([None, None, 2, 4])
            return ["--attempts", str(assignment.attempts or "none")]
        options = []
        for level in assignment.weights:
            assignment.weights[level] = choose([1, 1, 2, 0.5])
            options += ["--weight", f"{level}={assignment.weights[level]}"]
        return options

    def move_clock(self):
        now = self.term.now
        boundaries = [self.some_boundary(*self.some_student_and_level()) for _ in range(3)]
        later = [moment for moment in boundaries if moment > now]
        self.set_clock(min(later, default=now + MINUTE * self.random.randint(1, 900)))
        self.tell("The clock has moved")

    def restart(self):
        signal_number = self.random.choice([signal.SIGTERM, signal.SIGKILL])
        self.tell(f"The server gets {signal_number.name}")
        self.product.kill(signal_number)
        self.start_server()

    def kill_after_evaluate(self):
        """An attempt that was acknowledged counts, also if its verdict never came.

        The restart publishes edited levels. A pass from before it keeps the next level open,
        so after an edit the model must know whether the verdict came, and waits for it.
        """
        self.evaluate(wait=self.term.edited != self.term.published)
        self.term.note_passes()
        self.tell("The server gets SIGKILL")
        self.product.kill()
        self.start_server()

    def restore_backup(self):
        folder = self.product.folder
        name = f"backup{self.new_number()}.zip"
        self.tell("The folder is backed up while it is served, lost, and restored")
        self.product.must_run("backup", "out", name)
        self.product.kill()
        shutil.rmtree(folder / "out")
        with zipfile.ZipFile(folder / name) as backup:
            backup.extractall(folder / "out")
        self.start_server()

    # What the teacher does in several steps.

    def assign(self, name, options):
        self.tell(f"assign {name} {' '.join(options)}")
        self.product.must_run("assign", name, "--out", "out", *options)
        self.term.publish()

    def start_server(self):
        self.tell("The server starts")
        self.product.start()
        self.term.publish()
        self.hand_out_codes()
        assert all(student in self.codes for student in self.term.students), "A code is missing."

    def hand_out_codes(self):
        new_codes = self.product.hand_out_codes()
        for student in self.term.students:
            if student.id in new_codes:
                code = self.codes.setdefault(student, new_codes[student.id])
                assert code == new_codes[student.id], f"{label(student)} has a second code."

    def write_roster(self, rows):
        columns = ["student_id", "name", "previous_id"]
        lines = [dict(zip(columns, row, strict=True)) for row in rows]
        self.product.write_table("roster.csv", columns, lines)

    def write_adjustments(self):
        lines = [line for line, _, _ in self.adjustments]
        self.product.write_table("out/adjustments.csv", ADJUSTMENT_COLUMNS, lines)

    def write_level(self, name):
        level = self.term.edited[name]
        stub = f"def {name}(n):\n    # *** begin ***\n    pass\n    # *** end ***\n"
        declaration = (
            "from grader.author import *\n"
            "def cases(data):\n"
            f"    for n in {level.cases}:\n"
            f"        yield call(f'n={{n}}', f'{name}({{n}})')\n"
        )
        files = {
            f"levels/{name}/level.py": declaration,
            f"levels/{name}/task.md": f"# {name}\n\n{level.prose}.\n",
            f"levels/{name}/hints.md": "Multiply.",
            f"levels/{name}/stub.py": stub,
            f"reference/{name}/solution.py": stub.replace("pass", f"return {level.factor} * n"),
        }
        write(self.product.folder / "course", files)


def source(level, answer):
    return f"def {level}(n):\n    return {answer.factor} * n if n <= {answer.limit} else -1\n"


def describe_roster(rows):
    return "; ".join(",".join(filter(None, row)) for row in rows)


def on_the_clock(moment):
    return f"{moment.astimezone(ZONE):%Y-%m-%d %H:%M}" if moment else "none"


def is_in_repeated_hour(moment):
    local = moment.astimezone(ZONE)
    return local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
