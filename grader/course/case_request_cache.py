"""Build the request that runs a case, once for each of the level's forms."""

from weakref import WeakKeyDictionary

from grader.author import Case, Form, Inputs
from grader.runtime.protocol import Step


class CaseSteps:
    """A cache of each case's inputs and step. A `form` is a position in the level's FORMS."""

    def __init__(self, forms: list[Form | None]) -> None:
        self._forms = forms
        # The keys are weak, so that a case drawn for one submission is forgotten with it.
        self._built = WeakKeyDictionary[Case, dict[int, tuple[Inputs, Step]]]()

    def inputs(self, case: Case, form: int = 0) -> Inputs:
        """Return the case's inputs, rewritten in this form."""
        inputs, _step = self._build(case, form)
        return inputs

    def step(self, case: Case, form: int = 0) -> Step:
        """Return the request that runs the case in this form."""
        _inputs, step = self._build(case, form)
        return step

    def suits_every_form(self, case: Case) -> bool:
        """Say whether each form can rewrite a case that its author has not foreseen."""
        try:
            for form in range(len(self._forms)):
                self._build(case, form)
        except Exception:  # noqa: BLE001 (A form is the author's code.)
            return False
        return True

    def _build(self, case: Case, form: int) -> tuple[Inputs, Step]:
        by_form = self._built.setdefault(case, {})
        if form not in by_form:
            inputs = case.inputs_in_form(self._forms[form])
            step = case.default_step if inputs is case.inputs else case.build_step(inputs)
            by_form[form] = inputs, step
        return by_form[form]
