from stack import Stack, backwards


def test_the_last_item_comes_out_first():
    stack = Stack()
    stack.push(1)
    stack.push(2)
    assert stack.pop() == 2


def test_backwards():
    assert backwards([1, 2, 3]) == [3, 2, 1]
