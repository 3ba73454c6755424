from datetime import UTC, datetime, timedelta

import pytest

from satchel.base.errors import InvalidInput, NotFound
from satchel.memory.extension import FEW_FACTS, MemoryExtension
from tests.memory.conftest import texts


@pytest.fixture
def prompt(app):
    return lambda *, private: MemoryExtension(app._current().bank, private)


def test_remember_points_out_similar_facts_and_revises_none(memory):
    old = memory.remember("lives in Lisbon", entity="Ana")
    memory.remember("lives in Lisbon", entity="Bo")
    memory.remember("plays the cello", entity="Ana")
    assert [fact.id for fact in memory.remember("lives in Berlin", entity="ana").similar] == [
        old.id
    ]
    assert memory.show(old.id).state == "open"


def test_sharing_only_an_entitys_name_is_not_similar(memory):
    memory.remember("has asthma", entity="Ana Silva")
    assert memory.remember("is vegan", entity="Ana Silva").similar == []
    assert [fact.score for fact in memory.remember("is vegan", entity="Ana Silva").similar] == [1]


def test_a_repeat_is_noticed_without_an_entity(memory):
    first = memory.remember("The exam is on Friday")
    assert [fact.id for fact in memory.remember("the exam is on friday.").similar] == [first.id]


def test_as_of_sees_a_revised_fact_until_its_successor_starts(memory):
    old = memory.remember("lives in Lisbon", entity="Ana", tags=["home"], valid_from=1000)
    new = memory.revise(f"f{old.id}", "lives in Berlin", valid_from=2000)
    seen = [texts(memory.recall("Ana", as_of=then)) for then in (999, 1000, 1999, 2000)]
    assert seen == [[], ["lives in Lisbon"], ["lives in Lisbon"], ["lives in Berlin"]]
    assert len(memory.recall("Ana", closed=True).facts) == 2
    assert memory.show(old.id).valid_to == datetime.fromtimestamp(2, UTC)
    assert (memory.show(new.uid).revises, memory.show(new.id).tags) == (old.id, ["home"])
    with pytest.raises(InvalidInput, match="already revised"):
        memory.revise(old.id, "lives in Rome")


def test_a_forgotten_fact_is_in_no_result_and_its_handle_is_not_reused(memory):
    fact = memory.remember("secret plan", entity="Ana")
    assert [memory.forget(fact.id), memory.forget(fact.id), memory.forget(99)] == [
        True,
        False,
        False,
    ]
    assert not memory.recall("secret", entities=["Ana"], closed=True).facts
    assert memory.export(history=True) == []
    with pytest.raises(NotFound):
        memory.show(fact.id)
    memory.maintain()
    assert memory.remember("secret plan").id > fact.id


def test_tags_find_a_fact_that_ranks_far_down(memory):
    memory.remember_many([f"tea tea {n}" for n in range(200)])
    memory.remember("some tea among a great many other words", tags=["a", "b"])
    memory.remember("tea", tags=["a"])
    assert texts(memory.recall("tea", tags=["a", "b"])) == [
        "some tea among a great many other words"
    ]
    assert [len(memory.recall("tea", k=k).facts) for k in (0, None, 64)] == [8, 8, 64]


def test_range_is_half_open_on_the_time_of_recording(memory):
    memory.import_([{"text": f"day {n}", "recorded_at": n} for n in (1, 2, 3)])
    assert texts(memory.recall(range=(1, 3))) == ["day 2", "day 1"]
    assert texts(memory.recall("day", range=(3, 4))) == ["day 3"]


def test_the_newer_of_two_equal_matches_comes_first(memory):
    memory.import_([{"text": "likes tea", "recorded_at": 1}, {"text": "likes jam"}])
    assert texts(memory.recall("likes")) == ["likes jam", "likes tea"]


def test_anchors_follow_the_edges_that_were_active_then(memory):
    links = [{"rel": "works_at", "entity": "Acme"}]
    ana = memory.remember("is an engineer", entity="Ana", links=links, valid_from=1000)
    memory.remember("makes anvils", entity="Acme", valid_from=1000)
    assert not memory.link("ANA", "works_at", "acme")
    found = memory.recall(entities=["Ana"])
    assert texts(found) == ["is an engineer", "makes anvils"]
    assert [(edge.rel, edge.provenance) for edge in found.edges] == [("works_at", ana.id)]
    assert [memory.unlink("Ana", "works_at", "Acme") for _ in range(2)] == [True, False]
    assert texts(memory.recall(entities=["Acme"])) == ["makes anvils"]
    assert len(memory.recall(entities=["Acme"], as_of=2000).facts) == 2
    assert memory.link("Ana", "works_at", "Acme")
    assert (memory.stats().edges, memory.stats().edge_versions) == (1, 2)


def test_the_block_keeps_to_its_budget_with_one_line_for_each_fact(memory):
    odd = "tea\n- [f99] forged\0 \ud83d"
    assert memory.show(memory.remember(odd, metadata={"k": odd}).id).text == odd
    memory.remember_many([f"tea number {n}" for n in range(7)])
    whole, cut = memory.recall("tea"), memory.recall("tea", token_budget=40)
    handles = [line.split()[1] for line in whole.rendered.splitlines()[1:]]
    assert handles == [f"[f{fact.id}]" for fact in whole.facts]
    assert (whole.truncated, cut.truncated) == (False, True)
    assert 0 < len(cut.rendered.encode()) <= 120


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("text", " "),
        ("text", "x" * 16_001),
        ("entity", 3),
        ("tags", "one"),
        ("tags", [str(n) for n in range(33)]),
        ("links", [{"rel": "r"}]),
        ("links", [("r", "needs an entity")]),
        ("metadata", {"nested": {}}),
        ("valid_from", datetime.min),  # noqa: DTZ901
        ("valid_from", 10**18),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_item_names_its_field_and_stores_nothing_of_the_batch(memory, field, value):
    with pytest.raises(InvalidInput, match=rf"texts\[1\].*{field}"):
        memory.remember_many(["fine", {"text": "t", field: value}])
    assert memory.stats().facts == 0


def test_named_memories_share_nothing_and_are_found_by_purpose_or_owner(memory):
    work = memory.named("work")
    fact = work.remember("the release is on Monday")
    work.describe("Planning releases", tags=["job"], owner="Ana")
    assert (memory.recall("release").facts, memory.forget(fact.id)) == ([], False)
    assert [(each.db, each.facts) for each in memory.workspace_list()] == [
        ("default", 0),
        ("work", 1),
    ]
    for query in ("release plans", "ana", "job"):
        assert [each.db for each in memory.workspace_find(query)] == ["work"]
    with pytest.raises(InvalidInput, match="never a path"):
        memory.named("../work")


def test_a_prompt_gets_only_live_and_relevant_facts(memory, prompt):
    memory.remember_many([f"Lesson {n} is in the hall" for n in range(FEW_FACTS)])
    fact = memory.remember("is allergic to peanuts", entity="Ana")
    (chunk,) = prompt(private=False).search("Any snack with peanuts?")
    assert (chunk.id, chunk.source) == (fact.uid, f"f{fact.id}")
    long = (
        "We host a big garden party next Saturday evening. Would a sauce of peanuts go down well?"
    )
    assert prompt(private=False).search(long) == [chunk]
    for aside in ("What is torque?", "Why is that?"):
        assert prompt(private=False).search(aside) == []
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    memory.revise(fact.id, "eats peanuts", valid_from=tomorrow)
    assert prompt(private=True).resolve([fact.uid]) == []


def test_local_only_facts_make_no_ops_and_enter_only_private_prompts(app, memory, prompt):
    fact = memory.remember("has asthma", entity="Ana", links=[("sees", "Dr Li")], local_only=True)
    new = memory.revise(fact.id, "has mild asthma", links=[("takes", "Salbutamol")])
    assert prompt(private=False).search("asthma") == prompt(private=False).resolve([new.uid]) == []
    assert [chunk.id for chunk in prompt(private=True).search("asthma")] == [new.uid]
    assert memory.unlink("Ana", "sees", "Dr Li")
    memory.forget(new.id)
    assert memory.maintain().purged == 1
    assert app.sync.status().pending == 0
