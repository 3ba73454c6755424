"""The real `openai` package as a client of the local API, and the messages that it sends."""

import openai

from tests.support.sidecar import TOKEN

HELLO = "Hello from the provider."


def sdk_of(api):
    direct = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=f"{api.base_url}/v1", api_key=TOKEN, http_client=direct)


def system(text):
    return {"role": "system", "content": text}


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def complete(sdk, *messages, model="auto", **options):
    return sdk.chat.completions.create(model=model, messages=list(messages), **options)


def streamed(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def stored(app):
    """How many messages each session has."""
    return sorted(len(app.session(each.id).messages(True)) for each in app.sessions.list())
