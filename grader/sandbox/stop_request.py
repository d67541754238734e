"""A worker's record that its present call has been asked to stop.

The worker's pool sets it, and clears it before each call. While it is set, every `Session` in the
process ends its child at the next sample. So it must never be set for a call that gives a grade.
"""

import threading

stop_request = threading.Event()
