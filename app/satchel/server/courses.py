"""Teachers and enrolments, as the operator sees them. To the log, a course is a shared stream."""

from collections.abc import Sequence

from sqlalchemy import Engine

from satchel.base.errors import InvalidInput, NotFound
from satchel.server.accounts import Accounts
from satchel_sync import Refused
from satchel_sync.server import Log


class Courses:
    def __init__(self, engine: Engine) -> None:
        self._accounts = Accounts(engine)
        self._grants = Log(engine).grants

    def set_teacher(self, name: str, is_teacher: bool) -> None:
        self._grants.allow_sharing(self._accounts.find(name), is_teacher)

    def rosters(self) -> dict[str, list[str]]:
        """Each course's learners."""
        return {course: self._grants.readers(course) for course in self._grants.shared()}

    def change(
        self, course: str, *, enrol: Sequence[str] = (), unenrol: Sequence[str] = ()
    ) -> list[str]:
        """Change all or none, and return the learners that there now are."""
        if course not in self._grants.shared():
            raise NotFound(
                f"There is no course {course!r}. Its teacher has to publish it first. "
                "`satchel server courses` lists the names, which are TEACHER/TOPIC."
            )
        admit, dismiss = ([self._accounts.find(n) for n in names] for names in (enrol, unenrol))
        try:
            return self._grants.change_readers(course, admit=admit, dismiss=dismiss)
        except Refused as refusal:
            raise InvalidInput(str(refusal)) from None

    def resolve(self, name: str) -> str:
        """The account that a teacher means, for the sync routes."""
        try:
            return self._accounts.find(name)
        except NotFound as error:
            raise Refused(str(error)) from None
