"""Building a lesson's prompt on the server, with the device's code and the server's prompts."""

from contextlib import ExitStack
from dataclasses import replace

from satchel.base.prompts import Prompts
from satchel.base.workers import Stop
from satchel.prompt import budget
from satchel.prompt.layout import Contents, with_material
from satchel.server.libraries import Libraries
from satchel.server.upstreams import Emit, Final, Upstreams
from satchel.tutor import wire
from satchel.tutor.lesson import Lesson, teach
from satchel.tutor.passages.selection import material_for
from satchel_models.backend import Backend, Request
from satchel_models.errors import Rejected
from satchel_models.remote import proxy_wire


class Lessons:
    def __init__(self, upstreams: Upstreams, libraries: Libraries, prompts: Prompts) -> None:
        self._upstreams = upstreams
        self._libraries = libraries
        self._prompts = prompts

    def answer(self, account: str, asked: wire.LessonRequest, emit: Emit, stop: Stop) -> None:
        lesson, given = asked.lesson.inward(Lesson), asked.contents.inward(Contents)

        def report(report: wire.LessonReport) -> None:
            emit(proxy_wire.ReportFrame(fields=report.model_dump()))

        def prepare(name: str, backend: Backend) -> tuple[Request, int]:
            window = backend.window()
            contents = given
            if held:
                there = replace(lesson, topic=held.topic.name)
                material = material_for(contents, there, held.library, window, self._prompts)
                contents = with_material(contents, material)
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
                report(wire.OverWindow(tokens=error.tokens, window=error.window))
                raise Final(Rejected("The input is larger than the window.")) from None
            report(wire.Built(fitted=wire.WireFitted.model_validate(plan.fitted())))
            request = Request(
                plan.messages, plan.max_tokens, asked.temperature, patience=asked.patience
            )
            return request, window

        with ExitStack() as stack:
            held = None
            if asked.retrieve and lesson.topic and lesson.version:
                opened = self._libraries.open(account, lesson.topic, lesson.version)
                if not (held := stack.enter_context(opened)):
                    report(wire.TopicMissing())
                    return
            self._upstreams.chat(account, asked.scope, prepare, emit, stop)
