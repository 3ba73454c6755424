"""Building a lesson's prompt on the server, with the device's code and the server's prompts."""

from contextlib import ExitStack
from dataclasses import replace
from threading import Event

from satchel.prompt import budget
from satchel.prompt.layout import with_material
from satchel.base.prompts import Prompts
from satchel.server.libraries import Libraries
from satchel.server.upstreams import Emit, Final, Upstreams
from satchel.tutor import wire
from satchel.tutor.lesson import material_for, teach
from satchel_models.backend import Backend
from satchel_models.errors import Rejected
from satchel_models.remote import proxy_wire


class Lessons:
    def __init__(self, upstreams: Upstreams, libraries: Libraries, prompts: Prompts) -> None:
        self._upstreams = upstreams
        self._libraries = libraries
        self._prompts = prompts

    def answer(self, account: str, asked: wire.LessonRequest, emit: Emit, stop: Event) -> None:
        lesson = asked.lesson

        def report(report: wire.Report) -> None:
            emit(proxy_wire.Report(fields=wire.as_json(report)))

        def prepare(name: str, backend: Backend) -> proxy_wire.ChatRequest:
            window = backend.window()
            contents = asked.contents
            if library:
                contents = with_material(contents, material_for(contents, lesson, library, window))
            try:
                plan = budget.fit(
                    teach(contents, lesson, self._prompts),
                    window,
                    backend.count,
                    max_tokens=asked.max_tokens,
                    trim_point=asked.trim_point,
                    overcount=self._upstreams.overcounts.of(name, backend),
                )
            except budget.TooLarge as error:
                report(wire.TooLarge(tokens=error.tokens, window=error.window))
                raise Final(Rejected("The input is larger than the window.")) from None
            report(wire.Built(fitted=plan.fitted()))
            return proxy_wire.ChatRequest.model_construct(
                messages=plan.messages,
                max_tokens=plan.max_tokens,
                temperature=asked.temperature,
                window=window,
            )

        with ExitStack() as stack:
            library = None
            if asked.retrieve and lesson.topic and lesson.version:
                library = stack.enter_context(self._libraries.open(account))
                topic = library.find(lesson.topic)
                if topic is None or topic.version != lesson.version:
                    report(wire.TopicMissing())
                    return
                lesson = replace(lesson, title=topic.title, rubric=list(topic.rubric))
            self._upstreams.chat(account, asked.scope, prepare, emit, stop)
