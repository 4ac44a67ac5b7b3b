"""Attribute exploration, with a hidden context as the expert."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import combinations
from threading import Barrier
from unittest.mock import Mock

import numpy as np
import pytest

from latticedb import Context, connect
from latticedb.database import answers, exploring
from latticedb.errors import InputError, NameTakenError, NotFoundError
from latticedb.fca.exploration import ExpertQuestion
from latticedb.store.revising import Revision
from tests.oracles import Plain

POND = Context([[1, 1, 0], [0, 1, 1]], ["duck", "otter"], ["flies", "swims", "fur, thick"])
ALL_SWIM = ExpertQuestion((), ("swims",))


def hidden(seed):
    return Context(np.random.default_rng(seed).random((10, 6)) < 0.55)


def expert_on(context, accepted=None):
    def expert(premise, conclusion):
        for name, row in zip(context.objects, Plain(context).rows, strict=True):
            if row >= set(premise) and not row >= set(conclusion):
                return name, row
        if accepted is not None:
            accepted.append((premise, conclusion))
        return None

    return expert


def closures(implications):
    return {frozenset(p): frozenset(p + c) for p, c in implications}


def sides(rules):
    return closures((rule.premise, rule.conclusion) for rule in rules)


@pytest.mark.parametrize("seed", range(12))
def test_it_ends_at_the_hidden_basis_and_asks_for_no_other_implication(embedded, seed):
    context = hidden(seed)
    accepted = []
    embedded.build("one", context.subcontext(context.objects[: 2 * (seed > 0)]))
    basis = embedded.explore("one", expert_on(context, accepted))
    assert sides(basis) == closures(accepted) == Plain(context).pseudo_intents()
    assert len(accepted) == len(basis)
    assert {frozenset(c.intent) for c in embedded.concepts("one")} == Plain(context).intents
    assert not embedded.check("one").faults


def test_a_colleague_goes_on_after_an_interruption(db, name, address):
    context = hidden(1)
    asked = []
    db.build(name, context.subcontext(["1", "2"]))

    def tiring(*question):
        if len(asked) == 7:
            raise KeyboardInterrupt
        asked.append(question)
        return expert_on(context)(*question)

    def fresh(*question):
        assert question not in asked[:-1]
        return expert_on(context)(*question)

    with pytest.raises(KeyboardInterrupt):
        db.explore(name, tiring)
    with connect(address) as colleague:
        assert [tuple(one.question) for one in colleague.exploration(name).answers()] == asked
        assert sides(colleague.explore(name, fresh)) == Plain(context).pseudo_intents()


def test_colleagues_who_agree_reach_the_basis_together(db, name, address):
    context = hidden(2)
    db.build(name, context.subcontext(["1", "2"]))

    def explore(_):
        with connect(address, notify=lambda _: None) as own:
            return sides(own.explore(name, expert_on(context)))

    with ThreadPoolExecutor(3) as threads:
        assert [*threads.map(explore, range(3))] == [Plain(context).pseudo_intents()] * 3
    accepted = [one for one in db.exploration(name).answers() if not one.counterexample]
    assert len(accepted) == len(Plain(context).pseudo_intents())
    assert not db.check(name).faults


def test_of_a_yes_and_a_no_at_once_only_one_is_stored(db, name, address):
    db.build(name, POND)
    start = Barrier(2)

    def answer(yes):
        with connect(address, notify=lambda _: None) as own, suppress(InputError):
            steps = own.exploration(name)
            start.wait()
            return steps.accept(ALL_SWIM) if yes else steps.refute(ALL_SWIM, "owl", ["flies"])

    for order in [(True, False), (False, True)] * 3:
        with ThreadPoolExecutor(2) as threads:
            [stored] = filter(None, threads.map(answer, order))
        assert db.exploration(name).answers() == [stored]
        assert db.info(name).objects == 2 + (stored.counterexample == "owl")
        db.exploration(name).undo(stored.number)


def test_a_counterexample_and_its_answer_land_together(db, name, monkeypatch):
    db.build(name, POND)
    write = Revision.write

    def interrupted(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(Revision, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        db.exploration(name).refute(ALL_SWIM, "owl", ["flies"])
    assert (db.info(name).objects, db.exploration(name).answers()) == (2, [])


@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        (("cod", ["swims"]), InputError, "does not refute .* lacks 'flies'"),
        (("x", POND.attributes), InputError, "has all of the conclusion"),
        (("otter", ["flies", "swims"]), NameTakenError, "already"),
        (("x", ["fly"]), NotFoundError, "'flies'"),
        ((" ", ["flies", "swims"]), InputError, "needs a name"),
        (True, InputError, "returns None or"),
    ],
)
def test_a_wrong_counterexample_is_refused_with_the_reason(embedded, answer, error, message):
    embedded.build(
        "one", Context([[1, 1, 1], [0, 1, 1], [0, 1, 0]], ["x", "otter", "eel"], POND.attributes)
    )
    with pytest.raises(error, match=message):
        embedded.explore("one", lambda premise, _: answer if premise else None)
    assert [one.question for one in embedded.exploration("one").answers()] == [ALL_SWIM]
    assert embedded.info("one").objects == 3


def test_an_implication_is_accepted_once_however_it_is_written(embedded):
    embedded.build("one", Context([[0, 0, 0], [1, 1, 1]], attributes="abc"))
    steps = embedded.exploration("one")
    assert steps.accept(("a", ["c", "a", "b"])).question == (("a",), ("b", "c"))
    [again, *others] = sorted(embedded.implications("one"), key=str)
    assert steps.accept(again) is None
    for wrong in None, "ab", ("a", "a"), ("a", 1):
        with pytest.raises(InputError):
            steps.accept(wrong)
        with pytest.raises(InputError):
            steps.refute(wrong, "new", [])
    assert [steps.accept(rule).number for rule in others] == [2, 3]
    assert steps.question() is None


def test_a_counterexample_may_not_break_an_accepted_implication(embedded):
    embedded.build("one", Context([[0, 0, 0], [1, 1, 1]], attributes="abc"))
    steps = embedded.exploration("one")
    steps.accept(ExpertQuestion(("a",), ("b", "c")))
    with pytest.raises(InputError, match=r"breaks \{a\} → \{b, c\}.* lacks 'c'"):
        steps.refute(ExpertQuestion(("b",), ("a", "c")), "new", ["a", "b"])
    assert embedded.info("one").objects == 2


@pytest.mark.parametrize("seed", range(4))
def test_answers_taken_back_in_any_order_are_asked_again(embedded, seed):
    context = hidden(seed)
    embedded.build("one", context.subcontext(["1", "2"]))
    embedded.explore("one", expert_on(context))
    steps = embedded.exploration("one")
    for answer in steps.answers()[seed % 2 :: 2]:
        assert steps.undo(answer.number) == answer
        assert answer.counterexample not in [one.name for one in embedded.objects("one")]
    with pytest.raises(NotFoundError, match="no answer"):
        steps.undo(answer.number)
    assert steps.question()
    assert sides(embedded.explore("one", expert_on(context))) == Plain(context).pseudo_intents()
    assert not embedded.check("one").faults


def test_an_object_added_past_the_exploration_overrules_an_answer(embedded, notices):
    embedded.build("one", POND)
    embedded.exploration("one").accept(ALL_SWIM)
    embedded.add("one", Context([[1]], ["owl"], ["flies"]))
    steps = embedded.exploration("one")
    assert "no longer counts, because of 'owl'" in notices[-1]
    assert steps.question() == (("fur, thick",), ("swims",))
    assert steps.refute(steps.question(), "mole", ["fur, thick"]).number == 2
    embedded.remove("one", "mole")
    assert [one.number for one in steps.answers()] == [1]


def test_computed_attributes_are_not_explored(embedded, samples):
    embedded.build("one", samples / "plants.csv")
    with pytest.raises(InputError, match=r"\.cxt"):
        embedded.explore("one", lambda *_: None)


def test_the_prompt_refuses_undoes_stops_and_goes_on(cli, monkeypatch):
    def explore(*lines):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        return cli("explore", "one", "--format", "json")

    with connect() as db:
        db.build("one", Context([[1, 1, 1], [0, 1, 1], [0, 1, 0]], None, POND.attributes))
    first = explore("y", "u", "what?", "n", "cod", "swims", "n", "bat", ' "fur, thick" ,', "n")
    assert (first.status, first.out) == (0, "")
    assert "Took back 1. {} → {swims}: yes" in first.err
    assert "Refused. 'cod' does not refute" in first.err
    assert cli("explore", "one", "--answers", "--format", "json").json == [
        {"number": 2, "premise": [], "conclusion": ["swims"], "counterexample": "bat"}
    ]
    assert cli("explore", "one", "--undo", 2).status == 0
    assert [(r["premise"], r["conclusion"]) for r in explore("Y", "yes").json] == [
        ([], ["swims"]),
        (["flies", "swims"], ["fur, thick"]),
    ]


def closed(attributes, implications):
    known = set(attributes)
    while more := [c for p, c in implications if known >= set(p) and not known >= set(c)]:
        known.update(*more)
    return frozenset(known)


def relative_pseudo_intents(context, background):
    """Stumme's definition, tried on every set of attributes from the smallest."""
    found = {}
    for size in range(len(context.attributes) + 1):
        for chosen in map(frozenset, combinations(context.attributes, size)):
            rows = [row for row in Plain(context).rows if row >= chosen]
            closure = frozenset(context.attributes).intersection(*rows)
            if closure != chosen == closed(chosen, [*background, *found.items()]):
                found[chosen] = closure
    return found


@pytest.mark.parametrize("seed", range(12))
def test_with_a_background_just_the_relative_basis_is_accepted(embedded, seed):
    context = hidden(seed)
    random = np.random.default_rng(seed)
    # True implications that are not in the canonical basis: longer premises, shorter conclusions.
    background = []
    for premise, closure in sorted(
        Plain(context).pseudo_intents().items(), key=lambda item: sorted(item[0])
    )[::2]:
        premise = premise | {str(random.choice(context.attributes))} if seed % 2 else premise
        if rest := sorted(closure - premise):
            background.append((sorted(premise), rest[:2]))
    accepted = []
    embedded.build("one", context.subcontext(context.objects[:2]))
    basis = embedded.explore("one", expert_on(context, accepted), background=background)
    assert sides(basis) == closures(accepted) == relative_pseudo_intents(context, background)
    assert len(accepted) == len(basis)


def test_a_background_is_stored_whole_or_not_at_all_and_binds_counterexamples(db, name):
    db.build(name, POND)
    steps = db.exploration(name)
    with pytest.raises(InputError, match="refuted by 'otter'"):
        steps.assume([ALL_SWIM, ("swims", "flies")])
    assert steps.answers() == []
    [answer] = steps.assume([ALL_SWIM, ALL_SWIM])
    assert (str(answer), steps.assume([ALL_SWIM])) == ("1. {} → {swims}: background", [])
    with pytest.raises(InputError, match="breaks"):
        steps.refute(ExpertQuestion(("flies",), ("fur, thick",)), "owl", ["flies"])
    db.build(name, POND, replace=True)
    assert steps.answers() == [answer]
    assert steps.question() is None
    steps.undo(1)
    assert steps.question() == ALL_SWIM


def test_the_command_reads_a_background_from_a_file(cli, tmp_path, monkeypatch):
    with connect() as db:
        db.build("one", Context([[1, 1, 1], [0, 1, 1], [0, 1, 0]], None, POND.attributes))
    file = tmp_path / "known.txt"
    for text, message in [("flies swims", "Line 1 is no"), ("fly -> swims", "'flies'")]:
        file.write_text(text)
        assert message in cli("explore", "one", "--background", file).err
    file.write_bytes('\ufeff# known\r\n\r\nflies -> "fur, thick"\r\n{flies} → {swims}'.encode())
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    explored = cli("explore", "one", "--background", file, "--format", "json")
    assert [(one["premise"], one["conclusion"]) for one in explored.json] == [([], ["swims"])]
    answers = cli("explore", "one", "--answers", "--format", "json").json
    assert [one["background"] for one in answers] == [True, True, False]


@pytest.mark.parametrize("seed", range(3))
def test_a_newcomer_sees_the_same_question_and_answers_at_every_step(embedded, monkeypatch, seed):
    monkeypatch.setattr(answers, "_ANSWERS_PER_PAGE", 3)
    context = Context(np.random.default_rng(seed).random((14, 8)) < 0.5)
    embedded.build("one", context.subcontext(["1"]))
    expert = expert_on(context)
    steps = embedded.exploration("one")
    while question := steps.question():
        newcomer = embedded.exploration("one")
        assert (newcomer.question(), newcomer.answers()) == (question, steps.answers())
        found = expert(*question)
        steps.refute(question, *found) if found else steps.accept(question)

    given = steps.answers()
    embedded.build("one", context, replace=True)
    assert embedded.exploration("one").answers() == given
    for answer in given[:4]:
        steps.undo(answer.number)
    assert embedded.exploration("one").answers() == given[4:]
    assert not embedded.check("one").faults


def test_an_answer_rewrites_few_others_and_seldom_needs_a_new_basis(embedded, monkeypatch):
    monkeypatch.setattr(answers, "_ANSWERS_PER_PAGE", 3)
    write = Mock(wraps=exploring.write_note)
    basis = Mock(wraps=exploring.canonical_basis)
    monkeypatch.setattr(exploring, "write_note", write)
    monkeypatch.setattr(exploring, "canonical_basis", basis)
    context = Context(np.random.default_rng(0).random((25, 10)) < 0.3)
    embedded.build("one", context.subcontext(["1"]))
    embedded.explore("one", expert_on(context))
    given = embedded.exploration("one").answers()
    assert sum(len(call.args[2].answers) for call in write.call_args_list) <= 3 * len(given)
    assert 2 * basis.call_count < sum(answer.counterexample is not None for answer in given)
