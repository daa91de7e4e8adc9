"""Times functions in this process."""

import statistics
import time
from collections.abc import Callable, Mapping


def time_interleaved(
    functions: Mapping[str, Callable[[], object]], call_count: int, round_count: int = 1
) -> dict[str, float]:
    """Return each function's median time in milliseconds. Every round calls each function `call_count` times."""
    durations: dict[str, list[float]] = {name: [] for name in functions}
    for _ in range(round_count):
        for name, function in functions.items():
            for _ in range(call_count):
                start_time = time.perf_counter()
                function()
                durations[name].append(time.perf_counter() - start_time)
    return {name: 1000 * statistics.median(values) for name, values in durations.items()}
