"""Each task's measure of quality, as the summary names it and as people read it."""


def amount(value: float) -> str:
    """Spell a number of any size to three digits."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:#.3g}"
