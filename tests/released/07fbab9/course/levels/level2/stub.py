class Stack:
    def __init__(self):
        self.items = []

    def push(self, item):
        self.items.append(item)

    def pop(self):
        # *** begin ***
        pass
        # *** end ***


def backwards(items):
    # *** begin ***
    pass
    # *** end ***
