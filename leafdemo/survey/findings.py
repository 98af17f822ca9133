"""What a plot's tallies mean, in sentences for a farmer."""

from datetime import date

from leafdemo.diagnosis import wording
from leafdemo.diagnosis.guidance import IF_HEALTHY, IF_UNCLEAR
from leafdemo.labels.notes import note_on
from leafdemo.survey.tallies import Entry, Plot, Survey, Tally
from leafdemo.system import language
from leafdemo.system.language import _, ngettext

TELLING_PHOTOS = 3
MOST_NAMED = 3  # of plots that are equally bad
STEADY = 0.05  # a smaller change in incidence is none


def day(value: date | None) -> str:
    from babel.dates import format_date

    # Babel's own English formats put the month first, which most of the world does not.
    locale = language.current.get()
    return format_date(value, "d MMM y", locale) if value else _("no date")


def plot_name(name: str) -> str:
    return name or _("No plot")


def finding_name(finding: tuple[str | None, str]) -> str:
    crop, name = finding
    if crop is not None:
        return _(name)
    return _("symptom unclear") if name == "unhealthy" else wording.title(name).lower()


def summary(tally: Tally) -> str:
    ill, unsure, incidence = tally.verdicts["unhealthy"], tally.verdicts["unsure"], tally.incidence
    if incidence is None:
        return _("No leaf got a clear verdict.")
    if not ill:
        sentences = [
            ngettext(
                "The {n} leaf with a verdict looks healthy.",
                "All {n} leaves with a verdict look healthy.",
                incidence.n,
            )
        ]
    else:
        counted = {"leaves": incidence.n, "share": wording.share(incidence.value)}
        sentences = [
            ngettext(
                "{n} of {leaves} leaves is unhealthy ({share}).",
                "{n} of {leaves} leaves are unhealthy ({share}).",
                ill,
                **counted,
            )
        ]
        if main := _main_finding(tally):
            sentences.append(_("Most often seen: {finding}.", finding=finding_name(main)))
    if unsure:
        low, high = map(wording.share, tally.incidence_range)
        sentences.append(
            ngettext(
                "With the {n} unsure leaf, the share lies between {low} and {high}.",
                "With the {n} unsure leaves, the share lies between {low} and {high}.",
                unsure,
                low=low,
                high=high,
            )
        )
    return " ".join(sentences)


def overall(survey: Survey) -> str:
    """Of each plot's latest visit, as pooling the visits would hide the change."""
    if len(survey.plots) < 2:
        return summary(survey.plots[0].latest if survey.plots else survey.tally)
    affected = [plot for plot in survey.plots if plot.latest.verdicts["unhealthy"]]
    if not affected:
        return _("No plot had a clearly unhealthy leaf at its latest visit.")
    found = _(
        "Unhealthy leaves in {count} of {plots} plots.",
        count=len(affected),
        plots=len(survey.plots),
    )
    worst = [plot_name(p.name) for p in affected if _share(p) == _share(affected[0])]
    if len(worst) > MOST_NAMED:
        return found
    named = ngettext(
        "The worst is {plots}.", "The worst are {plots}.", len(worst), plots=wording.all_of(worst)
    )
    return f"{found} {named}"


def tone(tally: Tally) -> str:
    """The verdict whose colour stands for the whole visit."""
    if tally.verdicts["unhealthy"]:
        return "unhealthy"
    return "healthy" if tally.verdicts["healthy"] > tally.verdicts["unsure"] else "unsure"


def direction(plot: Plot) -> str | None:
    """rising, falling or steady, between the last two visits."""
    if len(plot.incidences) < 2:
        return None
    before, now = list(plot.incidences.values())[-2:]
    change = now.value - before.value
    return "steady" if abs(change) < STEADY else "rising" if change > 0 else "falling"


def trend(plot: Plot) -> str:
    if (moving := direction(plot)) is None:
        return _("Another visit will show whether it is spreading.")
    (then, before), (_today, now) = list(plot.incidences.items())[-2:]
    values = {
        "date": day(then),
        "before": wording.share(before.value),
        "now": wording.share(now.value),
    }
    if moving == "steady":
        return _("No change since {date}: {before} then, {now} now.", **values)
    if moving == "rising":
        sentence = _("Spreading: up from {before} on {date} to {now}.", **values)
    else:
        sentence = _("Easing: down from {before} on {date} to {now}.", **values)
    if beyond_chance(plot):
        return sentence
    return sentence + " " + _("With so few leaves, that could be chance.")


def next_steps(tally: Tally) -> list[str]:
    if tone(tally) == "healthy":
        return [_(step) for step in IF_HEALTHY]
    main = _main_finding(tally)
    note = note_on(*main) if main else None
    return [_(step) for step in (note["next_steps"] if note else IF_UNCLEAR)]


def telling_photos(tally: Tally) -> list[Entry]:
    """The worst leaf of each finding, then further ones from the worst to the mildest."""
    order = ("unhealthy", "unsure", "healthy")
    leaves = sorted(
        (entry for entry in tally.entries if entry.verdict in order),
        key=lambda entry: (order.index(entry.verdict), -(entry.severity or 0)),
    )
    ill = [entry for entry in leaves if entry.verdict == "unhealthy"]
    worst_of_each = {entry.diseases or entry.symptoms: entry for entry in reversed(ill)}
    preferred = [*ill[:1], *worst_of_each.values(), *ill[len(ill) // 2 :][:1], *leaves]
    return list({entry.file: entry for entry in preferred}.values())[:TELLING_PHOTOS]


def caption(entry: Entry) -> str:
    names = [_(name) for name in entry.diseases] or wording.symptom_names(entry.symptoms)
    return wording.capitalised(wording.all_of(names)) or wording.title(entry.verdict)


def _share(plot: Plot) -> float | None:
    return plot.latest.incidence.value if plot.latest.incidence else None


def _main_finding(tally: Tally) -> tuple[str | None, str] | None:
    """The commonest, even if that is an unclear symptom."""
    counts = tally.findings
    return max(counts, key=lambda own: (counts[own], own != (None, "unhealthy")), default=None)


def beyond_chance(plot: Plot) -> bool:
    """Of the last change: Newcombe's interval for a difference, from two Wilson intervals."""
    low, high = sorted(list(plot.incidences.values())[-2:], key=lambda score: score.value)
    margin = ((high.value - high.low) ** 2 + (low.high - low.value) ** 2) ** 0.5
    return high.value - low.value > margin
