"""Prints results."""


def print_row(title: str, values: dict[str, float]) -> None:
    """Print each value, and the first one as a multiple of each of the others."""
    first_value = next(iter(values.values()))
    cells = [
        f"{name} {value:.4g}" + (f" ({first_value / value:.2f}×)" if index else "")
        for index, (name, value) in enumerate(values.items())
    ]
    print(f"{title:<56}{',  '.join(cells)}", flush=True)
