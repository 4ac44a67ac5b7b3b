"""A legend is often drawn at another size than its plan."""

from collections import Counter
from dataclasses import replace

import pytest

import latticedb
from tests.spotting.legend_tables import (
    NAMES,
    PIXELS_PER_POINT,
    SIDE,
    LegendDrawing,
    Style,
    draw_symbol,
)


@pytest.mark.parametrize("scale", [0.6, 1.6])
def test_a_legends_symbols_are_found_at_the_plans_size_and_not_in_the_legend(tmp_path, scale):
    style = Style(symbol=2.2)
    shapes = [0, 2, 3, 8]  # a crossed circle, a bow tie, a triangle and a dotted circle
    drawing = LegendDrawing(style, shapes)
    right, bottom = drawing.table(NAMES[:4], {"SYMBOL": 60, "DESCRIPTION": 170}, 30, SIDE - 30)
    on_plan = replace(style, symbol=style.symbol * scale)
    # Four copies of each, in a grid on which every row has the shapes in another order.
    for at in range(16):
        x = 80 + 110.3 * (at % 4)
        y = 80 + 90.7 * (at // 4)
        draw_symbol(drawing.axes, drawing.write, shapes[(at + at // 4) % 4], x, y, on_plan)
    drawing.figure.savefig(file := tmp_path / "plan.pdf")
    with latticedb.connect(tmp_path / "store.db") as db:
        db.train(
            "parts",
            file,
            legend=(
                100,
                100,
                right * PIXELS_PER_POINT + 20,
                (SIDE - bottom + 5) * PIXELS_PER_POINT,
            ),
        )
        [sheet] = db.spot("parts", file)
    assert Counter(hit.label for hit in sheet.hits) == dict.fromkeys(NAMES[:4], 4)
