import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rota import markdown

PIECES = [*"[]()!<>*`|\n\"' &#", "img", "script", "javascript:", "https://example.org", "src="]


def test_markdown_becomes_html_and_an_image_a_link():
    html = markdown.to_html("**a** ![chart](https://example.org/c.png)\n\n|n|\n|-:|\n|1|")
    assert "<strong>a</strong>" in html and '<td align="right">1</td>' in html
    assert re.search(r'<a href="https://example.org/c.png"[^>]*>chart</a>', html)


@pytest.mark.parametrize("url", ["javascript:alert(1)", "data:text/html,x", "/routines", "http:/x"])
def test_only_web_and_mail_addresses_become_links(url):
    assert "<a" not in markdown.to_html(f"[x]({url}) ![y]({url})")


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_nothing_loads_or_runs(text):
    assert not re.search(r"<(img|script)|href=\"(?!https://)", markdown.to_html(text))


def test_text_past_a_limit_is_shown_as_written(monkeypatch):
    repeated_link = f"[a]: https://example.org/{'x' * 20_000}\n\n" + "[a] " * 100
    for text in ("<b>" * 40_000, repeated_link):
        assert markdown.to_html(text).startswith("<pre>")
    monkeypatch.setattr(markdown, "MAX_CPU_SECONDS", -1)
    assert markdown.to_html("<b>") == "<pre>&lt;b&gt;</pre>"
