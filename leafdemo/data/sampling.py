"""Chooses which photos of a large data set to fetch, so that few requests bring them."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping

from leafdemo.data.parquet import ParquetSet, RowGroup, Stratum
from leafdemo.system.parallel import in_parallel

Census = dict[RowGroup, list[Stratum]]  # the rows of each group whose labels are known

FEWEST_IN_A_SPLIT = 3  # a smaller split is a placeholder, and a real one is drawn instead
_GROUPS_READ = 60  # of a split, for their labels: enough to learn how common each class is
_CLOSE_ENOUGH = 0.9  # the last few photos of a quota would each take a row group


def quotas[Key: Hashable](counts: Mapping[Key, float], limit: int) -> dict[Key, int]:
    """Share a limit in proportion, with a few at least for each stratum."""
    share = min(1, limit / max(1, sum(counts.values())))
    return {key: min(round(n), max(FEWEST_IN_A_SPLIT, int(n * share))) for key, n in counts.items()}


def choose_rows(
    data: ParquetSet, limit: int, on_request: Callable[[], None]
) -> dict[RowGroup, dict[int, Stratum]]:
    """About `limit` rows, with each class and split in proportion."""
    share = limit / max(1, sum(group.rows for group in data.groups))
    census: Census = {}
    counts: dict[Stratum, float] = defaultdict(float)
    for groups in by_split(data).values():
        known = take_census(data, groups, share, on_request)
        census |= known
        mixed = {group for group in groups if not data.only_stratum(group)}
        # The mixed groups that were read stand for those that were not.
        scale = sum(g.rows for g in mixed) / max(1, sum(g.rows for g in mixed if g in known))
        for group, strata in known.items():
            for stratum, count in Counter(strata).items():
                if stratum.labels:
                    counts[stratum] += count * (scale if group in mixed else 1)
    return _cover(census, Counter(quotas(counts, limit)), exactly=share >= 1)


def by_split(data: ParquetSet) -> dict[str, list[RowGroup]]:
    splits = defaultdict(list)
    for group in data.groups:
        splits[group.split].append(group)
    return {
        split: groups
        for split, groups in splits.items()
        if len(splits) == 1 or sum(group.rows for group in groups) >= FEWEST_IN_A_SPLIT
    }


def take_census(
    data: ParquetSet, groups: list[RowGroup], share: float, on_request: Callable[[], None]
) -> Census:
    """The labels of enough groups to draw `share` of the rows from, and to meet every class."""
    census = {group: data.strata(group) for group in groups if data.only_stratum(group)}
    mixed = [group for group in groups if group not in census]
    random.Random(0).shuffle(mixed)
    drawn = mixed[: max(_GROUPS_READ, int(2 * share * len(mixed)) + 1)]
    for group, strata in zip(drawn, in_parallel(data.strata, drawn), strict=True):
        census[group] = strata
        on_request()
    met = {label for strata in census.values() for found in set(strata) for label in found.labels}
    for group in mixed[len(drawn) :]:
        if data.classes_suggested(group) - met:
            census[group] = data.strata(group)
            met |= {label for stratum in census[group] for label in stratum.labels}
            on_request()
    return census


def _cover(
    census: Census, wanted: Counter[Stratum], exactly: bool
) -> dict[RowGroup, dict[int, Stratum]]:
    """Again and again, take the group that holds most of what is still missing."""
    held = {group: Counter(strata) for group, strata in census.items()}
    missing = wanted.copy()
    chosen: dict[RowGroup, dict[int, Stratum]] = {}
    while held:
        urgent = +missing
        if not exactly and missing.total() <= (1 - _CLOSE_ENOUGH) * wanted.total():
            urgent = Counter({s: n for s, n in urgent.items() if _is_short(n, wanted[s])})
        gains = {group: (counts & urgent).total() for group, counts in held.items()}
        best = max(gains, key=gains.__getitem__)
        if not gains[best]:
            break
        chosen[best] = {}
        for row, stratum in enumerate(census[best]):
            if missing[stratum] > 0:
                missing[stratum] -= 1
                chosen[best][row] = stratum
        held = {group: held[group] for group in held if gains[group] and group is not best}
    return chosen


def _is_short(missing: int, wanted: int) -> bool:
    return wanted - missing < max(wanted / 2, min(wanted, FEWEST_IN_A_SPLIT))
