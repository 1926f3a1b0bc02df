import json
import re

import numpy as np
import pytest

from cabcast.reporting import page

MARKUP = "</script><b>A&amp;B</b> <a href='x'>%{y}</a> <!--"
TEMPLATE = """{% extends "base.html" %}
{% block content %}<h1>{{ heading }}</h1>{{ chart(figure, heading) }}{% endblock %}"""


def render(figure):
    return page.render_page(
        page._load_templates().from_string(TEMPLATE), heading=MARKUP, figure=figure
    )


def test_arrays_dates_and_blanks_become_plain_json():
    days = np.array(["2019-01-01", "2019-01-02"], "datetime64[D]")
    html = render({"x": days, "y": np.array([1.5, np.nan]), "n": np.int64(3), "name": MARKUP})
    embedded = re.search(r'<script type="application/json">(.*?)</script>', html)[1]
    assert json.loads(embedded) == {
        "x": ["2019-01-01", "2019-01-02"],
        "y": [1.5, None],
        "n": 3,
        "name": MARKUP,
    }


@pytest.mark.browser
def test_markup_stays_text_in_the_page_and_in_a_chart(tmp_path, desktop):
    trace = {"y": [1, 2], "name": page.escape_label(MARKUP), "showlegend": True}
    (tmp_path / "page.html").write_text(render({"data": [trace]}), encoding="utf-8")
    with desktop.open(tmp_path / "page.html") as shown:
        assert shown.text_content("h1") == MARKUP
        assert shown.text_content(".legendtext") == MARKUP
