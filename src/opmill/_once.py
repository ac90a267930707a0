"""Work that a call does only the first time.

It holds locks of Python's own: a module's while that loads, and on Python 3.11 one for each
cached property. A child forked meanwhile would wait on them for ever, so a fork waits instead.
"""

from __future__ import annotations

import functools
import os
import threading
from typing import TYPE_CHECKING

holding_off_forks = threading.RLock()
os.register_at_fork(
    before=holding_off_forks.acquire,
    after_in_parent=holding_off_forks.release,
    after_in_child=holding_off_forks.release,
)

if TYPE_CHECKING:
    once = functools.cached_property
else:

    class once(functools.cached_property):
        def __get__(self, instance: object, owner: type | None = None) -> object:
            with holding_off_forks:
                return super().__get__(instance, owner)
