"""Small exports in other products' formats."""

import io
import zipfile

START = 1_700_000_000


def node(parent, role, text, second=0, **more):
    content = {"content_type": "text", "parts": [text]}
    message = {"author": {"role": role}, "create_time": START + second, "content": content}
    return {"parent": parent, "message": message | more}


def chatgpt(id, *texts, title=None, start=0):
    """A conversation with no branches, in which the user and the assistant take turns."""
    mapping = {"n0": {"parent": None, "message": None}}
    for n, text in enumerate(texts, 1):
        mapping[f"n{n}"] = node(f"n{n - 1}", "user" if n % 2 else "assistant", text, start + n)
    times = {"create_time": START + start, "update_time": START + start + 60}
    return {"id": id, "title": title, **times, "current_node": f"n{len(texts)}", "mapping": mapping}


def claude(id, *messages):
    return {"uuid": id, "name": "", "created_at": "2024-05-01T10:00:00Z", "chat_messages": messages}


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def texts(app, id, *, all_branches=False):
    return [message.content for message in app.session(id).messages(all_branches)]
