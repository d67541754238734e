"""Nothing that a student or a teacher reads is left untranslated."""

import ast
import contextvars
import gettext
import json
import re

import msgspec
import pytest

from grader import Grader
from grader.course.folders import Course
from grader.i18n import Phrase, Text, joined, language, phrase

from . import messages
from .corpus import ROOT
from .support import HALVED, run, write


def fields(text):
    return sorted(re.findall(r"\{\w+\}|%\(\w+\)\w|%s", text))


def test_every_message_is_translated_and_compiled():
    with messages.PO.with_suffix(".mo").open("rb") as file:
        compiled = gettext.GNUTranslations(file)
    written = {message.id: message.string for message in messages.catalog() if message.id}
    assert sorted(written) == sorted(messages.wanted_messages()), "run: python -m tests.messages"
    for english, chinese in written.items():
        has_words = re.search("[a-z]", re.sub(r"\{\w+\}", "", english))
        assert re.search("[\u4e00-\u9fff]", chinese) or not has_words, english
        assert (compiled.gettext(english), fields(chinese)) == (chinese, fields(english))


def test_no_page_has_english_punctuation_between_two_texts():
    for path in ROOT.glob("templates/**/*.html"):
        text = re.sub(r"{% block policy %}.*", "", path.read_text("utf-8"))  # That is no prose.
        found = re.findall(r'[}%]}(?:</\w+>)*[.:;] |join\("; "\)', text)
        assert not found, f'{path.name} should use _(". "), _(": ") or _("; ")'


def test_every_message_is_given_the_fields_that_it_names():
    calls = [call for _part, call in messages.translation_calls() if call.keywords]
    assert len(calls) > 200
    for call in calls:
        english = ast.literal_eval(call.args[0])
        given = {keyword.arg for keyword in call.keywords}
        if None not in given:  # Otherwise they are passed as `**fields`.
            assert set(re.findall(r"\{(\w+)\}", english)) == given, english


def test_no_phrase_lacks_all_of_its_fields():
    for _part, call in messages.translation_calls():
        if call.func.id == "phrase" and not call.keywords:
            assert fields(ast.literal_eval(call.args[0])) == []


def test_each_phrase_of_an_older_store_keeps_its_translation():
    keys = json.loads((ROOT / "grader/store/phrase_keys.json").read_bytes())
    del keys["joined"]  # It has no words.
    stored = {entry.id for entry in messages.catalog() if messages.STORED in entry.auto_comments}
    assert set(keys.values()) - stored == set()


@pytest.mark.parametrize("level", [level.name for level in Course().levels])
def test_every_level_is_translated(level):
    grader = Grader()
    prepared = grader.prepare(grader.course.level(level))
    declared = prepared.declaration
    texts = [case.name for case in prepared.cases] + [m.explanation for m in declared.mistakes]
    texts += [text for c in declared.charts for text in (c.title, c.xlabel, c.ylabel)]
    for text in texts + declared.form_names:
        assert isinstance(text, Text) and text.translations["zh"] or not re.search("[a-z]{2}", text)
    for name in ("task.zh.md", "hints.zh.md", "stub.zh.py"):
        assert re.search("[\u4e00-\u9fff]", (prepared.level.folder / name).read_text("utf-8"))


def test_the_locale_chooses_and_ids_stay_english(tmp_path):
    write(tmp_path, {"a.py": HALVED})
    chinese = {"LANG": "zh_CN.UTF-8"}
    shown = run("run", "3", "a.py", "--report", "r.html", cwd=tmp_path, env=chinese).stdout
    assert "一半或两倍" in shown and "[step-scaled]" in shown and "三行数据" in shown
    assert "迭代次数</text>" in (tmp_path / "r.html").read_text("utf-8")
    assert (
        '"name": "three rows: theta"'
        in run("run", "a.py", "--json", cwd=tmp_path, env=chinese).stdout
    )
    assert "Gradient descent" in run("list", "--lang", "en", env=chinese).stdout
    assert run("--lang", "zh", "--help").stdout.startswith("用法")


def test_every_command_has_help_in_chinese():
    commands = re.findall(r"(?m)^    ([a-z]+) ", run("--help").stdout)
    assert len(commands) > 10
    for command in commands:
        assert run(command, "--help", "--lang", "zh").stdout.startswith("用法"), command


@pytest.mark.parametrize(
    ("language_code", "parts", "gap", "expected"),
    [
        ("zh", ["一。", "二！", "三。"], " ", "一。二！三。"),
        ("zh", [phrase("The code is the same."), "二。"], " ", "代码相同。二。"),
        ("zh", ["level2:", "一。"], " ", "level2: 一。"),
        ("zh", ["一。", "二。"], "\n", "一。\n二。"),
        ("zh", ["一", "二。"], ". ", "一。二。"),
        ("zh", ["一", "二"], "; ", "一；二"),
        ("en", ["One", "Two."], ". ", "One. Two."),
        ("en", [phrase("The code is the same."), "Two."], " ", "The code is the same. Two."),
    ],
)
def test_joined_chinese_has_chinese_punctuation(language_code, parts, gap, expected):
    stored = msgspec.json.decode(msgspec.json.encode(joined(parts, gap)), type=Phrase)
    context = contextvars.copy_context()
    context.run(language.set, language_code)
    assert context.run(str, stored) == expected
