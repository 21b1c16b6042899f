from pathlib import Path

from rota.limits import Limits
from rota.settings import Settings

PAGE = (Path(__file__).parents[2] / "docs/settings.md").read_text()


def test_every_setting_is_documented():
    assert [name for name in Settings.model_fields if f"`ROTA_{name.upper()}`" not in PAGE] == []


def test_every_limit_is_documented_with_its_default():
    for name, default in Limits():
        shown = f"{default:,} |" if type(default) is int else ""
        assert f"| `{name}` | {shown}" in PAGE
