"""Shows the progress of whatever takes more than a moment, on a terminal or in a notebook."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

DELAY_SECONDS = 1


@contextmanager
def progress_bar(description: str, total: int, **options: Any) -> Iterator[Callable[[float], Any]]:
    """Gives a function that takes the amount done so far. TQDM_DISABLE=1 turns the bar off."""
    if "ipykernel" not in sys.modules and not (sys.stderr and sys.stderr.isatty()):
        yield lambda done: None
        return
    from tqdm import tqdm  # Importing it takes as long as a hundred small jobs.

    with tqdm(desc=description, total=total, delay=DELAY_SECONDS, leave=False, **options) as bar:
        yield lambda done: bar.update(done - bar.n)
