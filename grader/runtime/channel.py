"""Send and receive the protocol's messages, on the child's side."""

import os

from grader.runtime.protocol import (
    HEADER_BYTES,
    ChildMessage,
    GraderMessage,
    encode_with_length,
    request_decoder,
)


class Channel:
    """A child process's connection to the grader, over two file descriptors."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming = open(incoming, "rb", closefd=False)  # noqa: SIM115
        self._outgoing = outgoing

    def receive(self) -> GraderMessage | None:
        """Wait for the grader's next message. Return None if the grader has closed the channel."""
        header = self._incoming.read(HEADER_BYTES)
        if not header:
            return None
        size = int.from_bytes(header, "big")
        return request_decoder.decode(self._incoming.read(size))

    def send(self, message: ChildMessage) -> None:
        """Send a whole message to the grader."""
        unsent = memoryview(encode_with_length(message))
        while unsent:
            sent_bytes = os.write(self._outgoing, unsent)
            unsent = unsent[sent_bytes:]
