"""No real language model runs in these tests: a stand-in speaks the three APIs."""

from contextlib import ExitStack, closing

import pytest
from forge_stand_ins import Server


class StandInModel(Server):
    reply = ""

    def answer(self, request):
        answers = {
            "/api/chat": {"message": {"content": self.reply}, "prompt_eval_count": 1000, "eval_count": 100},
            "/v1/chat/completions": {
                "choices": [{"message": {"content": self.reply}}],
                "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
            },
            "/v1/messages": {
                "content": [{"type": "thinking"}, {"type": "text", "text": self.reply}],
                "usage": {"input_tokens": 1000, "output_tokens": 100},
            },
        }
        return 200, answers[request.path], {}


@pytest.fixture(autouse=True)
def words_only(service):
    service.settings.embedding_model = "none"


@pytest.fixture
def add_model(call):
    with ExitStack() as running:

        def add(reply, api="openai", name="main", **fields):
            model = running.enter_context(closing(StandInModel()))
            model.reply = reply
            call("provider_add", name=name, api=api, url=model.url + "/v1" * (api == "openai"), model="m", **fields)
            return model

        yield add
