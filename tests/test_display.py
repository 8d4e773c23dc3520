import demarcate as dm
from tests.support import mixed_table


def test_names_stay_text_in_terminals_and_notebooks():
    table = mixed_table().rename(columns={"a": "<b>[red]\x1b[2J"})
    summary = dm.Logistic().fit(table.replace({"y": {"bee": "</table>"}}), "y").summary()
    assert r"<b>[red]\x1b[2J" in str(summary)
    assert "\x1b" not in str(summary)
    assert "<b>" not in summary._repr_html_()
    assert "&lt;/table&gt;" in summary._repr_html_()


def test_a_narrow_terminal_loses_no_digits(default):
    summary = dm.Logistic().fit(default, "default").summary()
    assert "0.005737" in summary.render(30)
    assert "…" not in summary.render(30)
