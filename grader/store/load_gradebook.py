"""Build a gradebook from the store, and record which attempts each adjustment was made on."""

from grader.gradebook.adjustments import Adjustment
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Anchor
from grader.store.database import Store


def anchored_book(ledger: Store, adjustments: list[Adjustment], seen: int) -> Gradebook:
    """A new adjustment was made on the attempts up to number `seen`, if its student had any."""
    known = ledger.anchors()
    anchors = {line.key: known.get(line.key, Anchor(seen)) for line in adjustments}
    ledger.save_anchors(anchors)
    book, before = Gradebook(ledger, adjustments), dict(anchors)
    for row in (row for row in book.rows if row.senders and adjustments):
        first = min((a.number for mark in row.marks.values() for a in mark.attempts), default=0)
        for line in [*row.adjustments, *(a for m in row.marks.values() for a in m.adjustments)]:
            number, sender = anchors[line.key]
            number = ledger.last_number() if first > seen and line.key not in known else number
            anchors[line.key] = Anchor(number, sender or row.senders[0].key)
    ledger.save_anchors(anchors)
    moved = any(anchors[key].attempt != before[key].attempt for key in anchors)
    return Gradebook(ledger, adjustments) if moved else book
