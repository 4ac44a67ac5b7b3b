"""The survey of waits keeps up with the product."""

from latticedb.web.app import described
from scripts.waits.actions import Request
from scripts.waits.cases import CASES, without_a_case


def test_every_command_method_and_route_has_a_case():
    assert without_a_case() == []


def test_every_route_of_a_case_exists():
    paths = described()["paths"]
    for case in CASES.values():
        if isinstance(case.route, Request):
            assert case.route.verb.lower() in paths[case.route.path]
