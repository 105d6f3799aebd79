"""Which pairs of hosts to test."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from . import _core, _values
from ._errors import InputError, answer
from ._network import Hosts, Network, host_list, network_source
from ._results import Measurement, Result
from ._values import Path


@dataclass(frozen=True)
class PairRound:
    """Pairs that run at once, each with its sender first."""

    pairs: list[tuple[str, str]]
    devices: list[list[tuple[str, str]]]
    """Beside `pairs`: the device of each host for each rail. Empty where they are unknown."""


def pairs(
    network: Network | Path | None = None,
    *,
    among: Hosts | None = None,
    exclude: Hosts | None = None,
    after: Result | Iterable[Result] | None = None,
    all: bool = False,
    names: Path | None = None,
) -> list[PairRound]:
    """At most four rounds of disjoint pairs, whose results let `check` name a slow part.

    With results or their folder as `after`, it gives only the tests that would settle what they
    leave in doubt. With `all` it gives every pair. `among` and `exclude` are as for `nodes`.
    """
    results = [] if after is None else _values.listed(after)
    if after is not None and not results:
        raise InputError("after= is empty; give the results of earlier rounds")
    found = answer(
        _core.pairs(
            network_source(network, names),
            None if among is None else host_list(among),
            None if exclude is None else host_list(exclude),
            [
                each._handle if isinstance(each, Measurement) else _values.path_text(each)
                for each in results
            ],
            bool(all),
        )
    )
    return [
        PairRound(
            [(a, b) for a, b in each["pairs"]],
            [[(a, b) for a, b in rails] for rails in each["devices"]],
        )
        for each in found["rounds"]
    ]
