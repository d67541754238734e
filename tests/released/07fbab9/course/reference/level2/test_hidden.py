from stack import Stack, backwards


def test_three_items():
    stack = Stack()
    for item in "abc":
        stack.push(item)
    assert [stack.pop(), stack.pop(), stack.pop()] == ["c", "b", "a"]


def test_drawn_items(random):
    items = random.integers(100, size=9).tolist()
    assert backwards(list(items)) == list(reversed(items))
