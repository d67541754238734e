"""Nested data stays alike on both sides of the proxy, over random histories of changes."""

import os

SOLUTION = """
    def change(tree, path, action):
        node = tree
        for step in path:
            inner = [part for part in node if isinstance(part, list)]
            node = inner[step % len(inner)] if inner else node
        if action == "grow": node.append([])
        elif action == "flood": node.extend([n] for n in range(250))
        elif action == "large": node.append(list(range(2500)))
        elif action == "drop": del node[:1]
        else: node.append(len(node))
"""
TESTS = f"""
    import random, pytest, work
    @pytest.mark.parametrize("seed", range({int(os.environ.get("FUZZ_ROUNDS", 150)) // 10}))
    def test_history(seed, reference):
        rng, shared, model = random.Random(seed), [], []
        for _step in range(40):
            path = [rng.randrange(9) for _ in range(rng.randrange(4))]
            action = rng.choices(["grow", "mark", "drop", "flood", "large"], [20, 20, 3, 1, 1])[0]
            rng.choice([work, work, reference]).change(shared, path, action)
            reference.change(model, path, action)
            assert shared == model
"""


def test_changes_by_the_answer_and_by_the_test_all_arrive(level):
    assert level(SOLUTION, TESTS)().passed
