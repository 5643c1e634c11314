"""A bandit's environment, as a scenario file describes it: arms, traffic, rewards, feedback and change."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from armwise_policies.fields import MAX_OFFERED_ARMS, MAX_SLATE, Id, Number, Options, Share

Positive = Annotated[float, Field(gt=0, le=1e12)]
NotNegative = Annotated[float, Field(ge=0, le=1e12)]
_Means = Annotated[list[Number], Field(min_length=1, max_length=MAX_OFFERED_ARMS)]


class Arms(Options):
    """Exactly one of `means`, `beta`, `normal`, `lognormal` and `csv` says where the true means come from."""

    means: _Means | None = None
    names: list[Id] | None = None
    """For `means`, so that a policy's options can name arms. By default 1, 2, 3 ..."""
    beta: tuple[Positive, Positive] | None = None
    normal: tuple[Number, NotNegative] | None = None
    """The mean and the standard deviation."""
    lognormal: tuple[Positive, Annotated[float, Field(ge=0, le=10)]] | None = None
    """The median, and the standard deviation of the logarithm."""
    between_runs: Annotated[float, Field(ge=0, le=10)] = 0.0
    """For `lognormal`: the same deviation for a factor that all arms of a run share."""
    csv: str | None = None
    """Past tests. Each run replays one, unless `count` asks for arms drawn from all of them."""
    count: int | None = Field(None, ge=1, le=MAX_OFFERED_ARMS)

    @property
    def ids(self) -> list[str]:
        """Of the arms at the start. Empty if their number depends on the past test."""
        return self.names or [str(number + 1) for number in range(len(self.means or ()) or self.count or 0)]

    @model_validator(mode="before")
    @classmethod
    def _means_may_be_named(cls, given: object) -> object:
        if isinstance(given, dict) and isinstance(means := given.get("means"), dict):
            return {**given, "names": list(means), "means": list(means.values())}
        return given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = [name for name in ("means", "beta", "normal", "lognormal", "csv") if getattr(self, name)]
        if len(sources) != 1:
            raise ValueError("give exactly one of means, beta, normal, lognormal and csv")
        if not (self.means or self.csv or self.count):
            raise ValueError(f"{sources[0]} needs count, the number of arms to draw")
        if self.means and self.count not in (None, len(self.means)):
            raise ValueError(f"count is {self.count} but there are {len(self.means)} means; drop count")
        if self.names and len(set(self.names)) != len(self.means or ()):
            raise ValueError("names needs one distinct name for each of the means")
        return self


class Reward(Options):
    kind: Literal["binary", "normal", "revenue"] = "binary"
    """binary and revenue: an arm's mean is its chance of a reward. normal: every decision has one."""
    deviation: Annotated[float, Field(ge=0, le=1e12)] = 1.0
    """normal: of the reward. revenue: of the logarithm of an amount."""
    amount: Positive = 50.0
    """revenue: the mean amount."""
    amount_spread: Annotated[float, Field(ge=0, le=3)] = 0.0
    """revenue: the deviation of the logarithm of the arms' mean amounts."""
    lowest: Number | None = None
    """normal: rewards below this are raised to it."""

    @model_validator(mode="after")
    def _amounts_stay_finite(self) -> Self:
        if self.kind == "revenue" and self.deviation > 5:
            raise ValueError("for revenue, deviation is that of the logarithm of an amount: at most 5")
        return self


class Feedback(Options):
    """In periods. The policy learns at the end of each period from what has been handed over by then."""

    delay: NotNegative | list[NotNegative] = 0.0
    """The mean of an exponential delay, or one for each arm."""
    window: Positive | None = None
    """Delays are cut off here. By default ten times the longest mean delay."""
    every: int = Field(1, ge=1)
    """Rewards are handed over only every so many periods."""
    stall: tuple[NotNegative, NotNegative] | None = None
    """Nothing is handed over from the first of these periods until the second."""
    growth: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Periods are played together, up to this share of those so far, to keep long runs quick."""

    @model_validator(mode="after")
    def _stall_runs_forward(self) -> Self:
        if self.stall and self.stall[1] < self.stall[0]:
            raise ValueError("stall is [from, until], so give the earlier period first")
        return self

    @property
    def cutoff(self) -> float:
        return self.window or 10 * max([*self.delay, 0] if isinstance(self.delay, list) else [self.delay])

    @property
    def longest_wait(self) -> float:
        stalled = self.stall[1] - self.stall[0] if self.stall else 0
        return max(self.cutoff, 1) + stalled + (self.every if self.every > 1 else 0)


class Change(Options):
    turnover: Share = 0.0
    """Each arm's chance in each period of being replaced by a new one."""
    drift: NotNegative = 0.0
    """The deviation of each arm's random step in each period: in log odds, or in the mean if normal."""
    swing: Share = 0.0
    """All means are multiplied by 1 + swing · sin(2π · period / swing_periods)."""
    swing_periods: Positive = 100.0
    reverse_at: int | None = Field(None, ge=1)
    """In this period the best arm swaps means with the worst, the second with the second worst, and so on."""


class World(Options):
    arms: Arms
    periods: int = Field(100, ge=1, le=10**7)
    traffic: int = Field(1000, ge=1, le=10**9)
    """Decisions in each period."""
    period_seconds: float = Field(60.0, ge=0.01, le=86_400)
    slots: list[Share] = Field([1.0], min_length=1, max_length=MAX_SLATE)
    """For a slate: what each slot multiplies an arm's mean by."""
    reward: Reward = Reward()
    feedback: Feedback = Feedback()
    change: Change = Change()
    epsilon: NotNegative | None = None
    """A decision is a PAC mistake if worse than the best by more than this. By default 5% of the best."""
    stop_at_reward: Number | None = None
    """A run ends once its rewards add up to more than this."""

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        arms, delay = self.arms, self.feedback.delay
        count = len(arms.means) if arms.means else arms.count
        if self.reward.kind != "normal" and not all(0 <= mean <= 1 for mean in arms.means or ()):
            raise ValueError('arms.means: a chance is from 0 to 1; for amounts set reward.kind to "normal"')
        if self.reward.kind != "normal" and arms.normal:
            raise ValueError('arms.normal: chances cannot be normal; set reward.kind to "normal" or use beta')
        if isinstance(delay, list) and len(delay) != count:
            raise ValueError("feedback.delay: give one delay, or one for each arm")
        if len(self.slots) > (count or 1):
            raise ValueError("slots: there are more slots than arms; set arms.count or list more means")
        if self.reward.kind != "binary" and self.traffic > 10**6:
            raise ValueError("traffic: each amount is drawn singly, so keep it to a million a period")
        return self
