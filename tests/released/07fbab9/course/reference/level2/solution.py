class Stack:
    def __init__(self):
        self.items = []

    def push(self, item):
        self.items.append(item)

    def pop(self):
        # *** begin ***
        return self.items.pop()
        # *** end ***


def backwards(items):
    # *** begin ***
    return items[::-1]
    # *** end ***
