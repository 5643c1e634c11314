"""The verdict, with what to do next in plain words."""

from armwise_policies.analysis.reading import Reading
from armwise_policies.analysis.results import Verdict
from armwise_policies.analysis.verdict import Finding, unbeaten
from armwise_policies.goals import could_learn_sooner
from armwise_policies.settings import Settings

_NAMED_ARMS = 4


def advise(finding: Finding | None, reward: Reading, settings: Settings) -> Verdict:
    if finding is None:
        contenders = [settings.compared[at] for at in unbeaten(reward.differences)]
        return Verdict(contenders=contenders, advice=_keep_running(contenders, reward, settings))
    if len(finding.best) > 1:
        return Verdict(state="equivalent", contenders=finding.best, advice=_pick_any(finding, settings))
    winner = finding.best[0]
    return Verdict(state="winner", winner=winner, contenders=[winner], advice=_ship(winner, reward, settings))


def named(arms: list[str]) -> str:
    """'a', 'b' and 'c'; of many, the first few and how many more."""
    names = [repr(arm) for arm in arms[:_NAMED_ARMS]]
    if len(arms) > _NAMED_ARMS:
        names.append(f"{len(arms) - _NAMED_ARMS} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _ship(winner: str, reward: Reading, settings: Settings) -> str:
    gaps = reward.differences.estimate[:, settings.compared.index(winner)]
    if ahead := [arm for arm, gap in zip(settings.compared, gaps, strict=True) if gap > 0]:
        return (
            f"{winner!r} beat every other arm earlier, but has since fallen behind {named(ahead)}. "
            "Something has changed, so keep it running before you pin."
        )
    if winner == settings.control_id:
        return f"The control {winner!r} beats every other arm. Pin it to end the test."
    lift = reward.lift(winner)
    gain = f", and the control by about {_percent(lift.estimate)}" if lift and lift.estimate > 0 else ""
    return f"{winner!r} beats every other arm{gain}. Pin it to ship it."


def _pick_any(finding: Finding, settings: Settings) -> str:
    rest = ", and the other arms are worse" if len(finding.best) < len(settings.compared) else ""
    keep = ", such as the control" if settings.control_id in finding.best else ""
    return (
        f"{named(finding.best)} are within {100 * finding.margin:g}% of each other{rest}. "
        f"Stop the test and pin whichever you prefer{keep}."
    )


def _keep_running(contenders: list[str], reward: Reading, settings: Settings) -> str:
    if not reward.tail.decisions:
        return f"Keep it running: a decision counts once its window of {_span(settings.window)} has closed."
    if len(contenders) > 1:
        standing = f"{named(contenders)} cannot be told apart yet"
    else:
        standing = "no arm has been shown to beat every other yet"
    sooner = ' Set goal to "learn" for a sooner verdict.' if could_learn_sooner(settings) else ""
    return f"Keep it running: {standing}.{sooner}"


def _percent(share: float) -> str:
    return f"{share:,.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def _span(seconds: float) -> str:
    units = (("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1))
    unit, length = next(each for each in units if seconds >= each[1])
    return f"{seconds / length:.3g} {unit}{'' if seconds == length else 's'}"
