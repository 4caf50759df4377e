"""Charts as a page shows them."""

from xml.etree import ElementTree

import numpy as np
import pytest

from cpl_core.exports.charts.drawing import chart_svg
from cpl_core.exports.charts.trust import bars_chart, class_counts_chart, handing_over_chart


def texts(svg, tag):
    return [element.text for element in ElementTree.fromstring(svg).findall(f".//{{*}}{tag}")]


@pytest.mark.filterwarnings("error")
def test_names_stay_text_in_any_script_and_are_read_out_with_their_values():
    names = ['<b a="1">', "$x$ & \U000f1234", "轻度", "two\n\nlines"]
    svg = chart_svg(bars_chart(names, [1, -2, 0, 3], list("abcd"), [True] * 4, "rise"), 350)
    assert set(names[:3]) < set(texts(svg, "text")) and texts(svg, "title")[0] == '<b a="1">: a'
    assert ElementTree.fromstring(svg).get("aria-label").startswith('Chart: rise. <b a="1">: a; $x$')
    # Markdown ends an HTML block at a blank line.
    assert "\n" not in svg and not texts(svg, "style")


@pytest.mark.filterwarnings("error")
def test_a_faultless_model_and_a_test_set_with_nothing_to_hand_over_are_drawn():
    svg = chart_svg(handing_over_chart(np.zeros(1), {"a": np.zeros(1)}, "a"), 350)
    assert texts(svg, "title") == ["a: from 0.000 to 0.000 with 0% handed over"]


def test_of_many_classes_every_one_has_a_bar_and_few_a_name():
    chart = class_counts_chart([f"g{grade}" for grade in range(200)], np.arange(200))
    assert [bar.value for bar in chart.bars] == list(range(200)) and len(chart.x.ticks) == 10
