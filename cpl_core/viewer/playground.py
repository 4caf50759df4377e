"""What Python says to the playground. source/playground/setup.js reads a set-up."""

from collections.abc import Iterable


def pins_text(points: Iterable[tuple[float, float]]) -> str:
    """Proxies that are pinned at these places."""
    return "*".join(f"{round(x, 2) + 0:g}_{round(y, 2) + 0:g}" for x, y in points)


_LINE = pins_text((2**0.5 * k, 0) for k in range(-2, 3))
# By its page's name in an address, the set-up that the playground starts from. The last two were pages of their own.
STARTS = {
    "playground": "",
    "sandbox": f"network=false&K=5&a=soft-binomial-euclidean&a.pins={_LINE}&point=0.5_1",
    "what-if": "K=8&a=soft-binomial-euclidean&b=soft-binomial-euclidean",
}
