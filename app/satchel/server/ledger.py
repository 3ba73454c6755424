"""Token budgets and the audit of proxy calls.

A call is charged its worst case before it reaches an upstream, and refunded the difference at its
end. So concurrent calls cannot overspend together, and a replica that dies leaves the charge.
"""

import hashlib
import secrets
import time
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, Engine

from satchel.server import queries
from satchel.server.settings import Budgets
from satchel.server.tables import Call
from satchel_models.errors import BudgetSpent

SHORTEST_USEFUL_REPLY = 16


@dataclass(frozen=True, slots=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    estimated: bool = False

    @property
    def total(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class Tab:
    """One call's charge and its audit row, which always change in the same transaction."""

    def __init__(self, engine: Engine, budgets: Budgets, account: str, scope: str | None) -> None:
        self._engine = engine
        self._began = time.monotonic()
        self._charged = 0
        self._tightest = ""
        session = hashlib.sha256((scope or "").encode("utf-8", "surrogatepass")).hexdigest()[:32]
        self._call = Call(
            id=secrets.token_hex(16), started_at=datetime.now(UTC), account=account, session=session
        )
        # Every call locks these in the same order, so none deadlocks.
        self._budgets = {
            f"day/{self._call.started_at.date()}": budgets.daily_token_budget,
            f"session/{session}": budgets.session_token_budget,
        }

    def reserve(self, upstream: str, prompt_tokens: int, max_tokens: int) -> int:
        """Charge for the prompt and as long a reply as the budgets allow, and return its length.

        Replaces this call's earlier reservation, if it had one with another upstream.
        """
        with self._engine.begin() as connection:
            allowed = max_tokens
            for bucket, budget in self._budgets.items():
                spent = queries.spend(connection, self._call.account, bucket, 0) - self._charged
                if budget is not None and (left := budget - spent - prompt_tokens) < allowed:
                    allowed, self._tightest = left, bucket
            if allowed < min(max_tokens, SHORTEST_USEFUL_REPLY):
                raise self.spent()
            self._call.upstream = upstream
            self._record(connection, Usage(prompt_tokens, allowed, estimated=True))
        self._charged = prompt_tokens + allowed
        return allowed

    def settle(self, outcome: str, usage: Usage) -> None:
        self._call.outcome = outcome
        self._call.milliseconds = round((time.monotonic() - self._began) * 1000)
        with self._engine.begin() as connection:
            self._record(connection, usage)

    def spent(self) -> BudgetSpent:
        """The explanation, once a budget has refused or shortened this call."""
        budget = f"{self._budgets[self._tightest]:,} tokens"
        if self._tightest.startswith("day/"):
            return BudgetSpent(
                f"This account's daily budget of {budget} on the server is spent. It renews at "
                "midnight UTC, or the operator can raise `daily_token_budget`."
            )
        return BudgetSpent(
            f"This session's budget of {budget} on the server is spent. Start a new session, or "
            "ask the operator to raise `session_token_budget`."
        )

    def _record(self, connection: Connection, usage: Usage) -> None:
        for bucket in self._budgets:
            queries.spend(connection, self._call.account, bucket, usage.total - self._charged)
        queries.save_call(connection, self._call.model_dump() | asdict(usage))
