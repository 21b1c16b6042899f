import pytest
from pydantic import TypeAdapter

from rota.expressions import check, evaluate, holds
from rota.webhooks import CallExpression


@pytest.mark.parametrize(
    "expression",
    [
        "body.action == 'opened' && query.env == 'live'",
        "headers.\"x-shop\" == 'teapots' || !body.draft",
        "contains(['a', 'b'], event_type)",
        "body.items[?price > `5`].name | length(@) > `0`",
        "join('-', [body.a, body.b])",
        'max_by(body.items, &price).name == body."the-name"',
    ],
)
def test_a_sound_expression_is_taken_as_pasted(expression):
    assert TypeAdapter(CallExpression).validate_python(f" {expression}\n") == expression


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ('body.action == "opened"', "single quotes"),
        ("body.draft == true", "backticks"),
        ("body.total > 100", "character 14"),
        ("action == 'opened'", "body.action"),
        ("body.action == opened", "'opened' for text"),
        ("lower(body.a)", "no function lower"),
        ("contains(body.a)", "takes 2"),
        ("join(body.a, body.b)", "separator"),
        ("(" * 900 + "body" + ")" * 900, "nests at most"),
        ("!" * 200 + "body", "nests at most"),
        ("body." + "a" * 2000, "at most 2000"),
        (" ", "empty"),
    ],
)
def test_an_expression_that_could_never_match_is_refused_with_the_cause(expression, cause):
    with pytest.raises(ValueError, match=cause):
        TypeAdapter(CallExpression).validate_python(expression)


@pytest.mark.parametrize("data", [None, "text", {"a": None}, {"a": "x"}, {"a": [1, "x"]}])
@pytest.mark.parametrize("expression", ["a > `1`", "!contains(b, 'x')", "sort(a)", "a[::0]"])
def test_what_cannot_be_worked_out_does_not_hold(expression, data):
    assert not holds(expression, data)


def test_zero_holds_and_empty_things_do_not():
    assert [holds("@", value) for value in (0, "", [], {}, False)] == [True] + [False] * 4


def test_an_expression_that_multiplies_its_data_is_given_up():
    assert evaluate(check("[@, @] | " * 60 + "to_string(@)"), {"a": 1}) is None
