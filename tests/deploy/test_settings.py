import pytest

from rota.problems import CannotStart
from tests.support.world import settings_for

DATABASE, NATS = "postgresql:///rota", "nats://nats:4222"


@pytest.mark.parametrize("password", ["hunter/2", "hunter#2", "[hunter]2"])
def test_a_password_that_breaks_its_url_is_explained_and_not_shown(password):
    with pytest.raises(CannotStart, match=r"ROTA_SMTP_URL: .* percent-encoded") as refused:
        settings_for(DATABASE, NATS, smtp_url=f"smtps://ann:{password}@mail.example.com")

    assert "hunter" not in str(refused.value)


def test_a_log_level_is_taken_in_any_letter_case(monkeypatch):
    monkeypatch.setenv("ROTA_LOG_LEVEL", "DEBUG")

    assert settings_for(DATABASE, NATS).log_level == "debug"
