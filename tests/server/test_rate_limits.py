"""A long chat with a provider's lowest tier, directly and behind the proxy."""

import pytest

from satchel import Satchel
from tests.models.remote.test_refusals import OPENAI_TOO_LARGE, WINDOW, rate_error
from tests.support.homes import cloud, config_text, configure
from tests.support.provider import MockProvider

TEXT_ONLY = "[retrieval]\nvectors = false\n"


class LowTier(MockProvider):
    """Guesses a request's size from its characters and `max_tokens`, before it reads it."""

    limit = 3000

    def __init__(self, characters_per_token):
        super().__init__()
        self.characters_per_token = characters_per_token
        self.turned_down = 0

    def prompt_tokens(self, body):
        characters = sum(len(each["content"]) for each in body["messages"])
        requested = characters // self.characters_per_token + body["max_tokens"]
        if requested > self.limit:
            self.turned_down += 1
            message = OPENAI_TOO_LARGE.format(self.limit, requested)
            self.refusals.append((429, {}, rate_error(message)))
        return super().prompt_tokens(body)


@pytest.mark.parametrize(
    ("way", "characters_per_token"), [("cloud", 4), ("cloud", 2), ("proxy", 2)]
)
def test_a_long_chat_goes_on_under_a_rate_limit(way, characters_per_token, school, tmp_path):
    with LowTier(characters_per_token) as provider:
        table = cloud(provider, WINDOW)
        if way == "proxy":
            school.open(config_text(cloud=table) + TEXT_ONLY)
            app = school.device("ana", config_text(["proxy"]) + TEXT_ONLY)
        else:
            app = Satchel(configure(tmp_path / "home", cloud=table), background=False)
        with app:
            chat = app.session("long")
            for role in ["user", "assistant"] * 20:
                chat.append(role, "The ball rolls down the slope. " * 15)
            replies = [chat.send("And what does it do then? " * 15) for _ in range(8)]
            replies.append(chat.send("At length, please.", max_tokens=9000))

    assert {(reply.status, reply.backend) for reply in replies} == {("complete", way)}
    assert all(reply.context.window <= provider.limit and not reply.notices for reply in replies)
    assert 1 <= provider.turned_down <= 3
