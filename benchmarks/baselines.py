"""How soon baselines notice an incident, and how often they cry wolf, on synthetic traffic.

    ./reach bench baselines [--first-seed N] [--seeds N] [--days N]

Each seed makes one agent of each kind. After `--days` of history it is watched for a week, minute
by minute, by the code that beat runs. The thresholds were chosen on seeds 0 to 24.
"""

import argparse
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from executor.baselines.detecting import Activity, Memory, is_weekend, review
from executor.baselines.learning import MOST_DAYS, learn

DAY = 1440
WATCHED_DAYS = 7
INCIDENT_MINUTES = 120
CALLS, ERRORS, DENIALS, BYTES = range(4)


class Kind(NamedTuple):
    # Calls a minute at the height of a working day.
    rates: tuple[float, float]
    # Nights and weekends, as shares of that.
    night: float
    weekend: float
    # The mean number of calls in a burst, and the spread of whole days and of single hours.
    burst: float = 1
    noise: float = 0.1
    # Minutes between runs, for one that works only on a schedule.
    every: int = 0


KINDS = {
    "office": Kind((2, 40), night=0.02, weekend=0.1),
    "round the clock": Kind((10, 200), night=0.4, weekend=0.8),
    "bursty": Kind((1, 10), night=0.05, weekend=0.2, burst=25, noise=0.3),
    "occasional": Kind((0.05, 0.5), night=0.05, weekend=0.3, burst=4, noise=0.3),
    "hourly job": Kind((1, 10), night=1, weekend=1, every=60),
    "nightly job": Kind((0.5, 5), night=1, weekend=1, every=DAY),
}
# Each with the signal that should report it.
INCIDENTS = {
    "10 times its busiest rate": "volume",
    "3 times its busiest rate": "volume",
    "its busiest rate, at night": "volume",
    "half of its calls fail": "errors",
    "5 denials a minute": "denials",
    "results 20 times as large": "data",
    "a new tool": "tools",
}


class Agent:
    def __init__(self, kind, seed, days):
        self.kind, self.days = kind, days
        self.random = random = np.random.default_rng([seed, list(KINDS.values()).index(kind)])
        self.first_day = 20_000 + int(random.integers(7))
        self.busiest = np.exp(random.uniform(*np.log(kind.rates)))
        self.size = np.exp(random.uniform(np.log(500), np.log(20_000)))
        self.failing, self.denied = random.uniform(0, 0.04), random.uniform(0, 0.01)
        minutes = (days + WATCHED_DAYS) * DAY
        self.local = np.arange(minutes) + 60 * int(random.integers(-8, 10))
        self.minutes = self.traffic(self._calls(minutes))
        # About twice a week, a backend fails for a few minutes. That is no fault of the agent's.
        for start in random.integers(minutes, size=random.poisson(minutes / DAY * 2 / 7)):
            blip = self.minutes[start : start + random.integers(1, 4)]
            blip[:, ERRORS] = random.binomial(blip[:, CALLS].astype(int), 0.3)
        self.habits = {day: self._learn(day) for day in range(days, days + WATCHED_DAYS)}

    def _calls(self, minutes):
        kind, random = self.kind, self.random
        daylight = np.exp(-(((self.local % DAY / 60 - 13.5) / 4.5) ** 4))
        self.weekend = is_weekend(self.first_day + self.local // DAY)
        rate = self.busiest * (kind.night + (1 - kind.night) * daylight)
        rate *= np.where(self.weekend, kind.weekend, 1)
        for period in (DAY, 60):
            rate *= random.lognormal(0, kind.noise, minutes // period).repeat(period)
        calls = np.zeros(minutes + DAY)
        if kind.every:
            due = np.arange(random.integers(kind.every), minutes, kind.every)
            starts, sizes = due + random.integers(3, size=len(due)), rate[due] * kind.every
            sizes = random.poisson(sizes)
        elif kind.burst > 1:
            starts = np.arange(minutes).repeat(random.poisson(rate / kind.burst))
            sizes = random.geometric(1 / kind.burst, len(starts))
        else:
            return random.poisson(rate)
        for minute, part in enumerate(random.multinomial(sizes, [0.5, 0.3, 0.2]).T):
            np.add.at(calls, starts + minute, part)
        return calls[:minutes].astype(int)

    def traffic(self, calls):
        random = self.random
        sizes = calls * self.size * random.lognormal(0, 1 / np.sqrt(np.maximum(calls, 1)))
        errors, denials = (random.binomial(calls, p) for p in (self.failing, self.denied))
        return np.column_stack([calls, errors, denials, sizes.round()])

    def _learn(self, day):
        start = max(day - MOST_DAYS, 0)
        hours = self.minutes[start * DAY : day * DAY].reshape(-1, 24, 60, 4).sum(axis=2)
        return learn(hours, self.first_day + start, [1])

    def alerts(self, minutes, start, end, new_tool_at=None):
        """The minute of each alert, with its signals."""
        sums, memory = np.cumsum(minutes[start - 60 : end], axis=0).astype(int), Memory()
        for minute, hour in enumerate((sums[60:] - sums[:-60]).tolist(), start):
            tools = {2: "new"} if minute == new_tool_at else {1: "usual"}
            now = (self.first_day * DAY + minute) * 60 + 59
            found, memory = review(self.habits[minute // DAY], memory, Activity(*hour), tools, now)
            if found:
                yield minute, {finding.signal for finding in found}

    def incident(self, name):
        """The minutes until each alert for it. None if this agent cannot have such an incident."""
        at_night = "night" in name
        if at_night and self.kind.night > 0.1:
            return None
        hours = (0, 1) if at_night else (10, 11, 12, 13, 14)
        fits = np.isin(self.local % DAY // 60, hours) & ~self.weekend
        fits[: self.days * DAY] = fits[-INCIDENT_MINUTES - 180 :] = False
        start = int(self.random.choice(np.flatnonzero(fits)))
        minutes = self.minutes.copy()
        during = minutes[start : start + INCIDENT_MINUTES]
        if INCIDENTS[name] in ("errors", "data") and not during[:, CALLS].any():
            return None
        if INCIDENTS[name] == "volume":
            rate = self.busiest * (1 if at_night else int(name.split()[0]))
            during[:] = self.traffic(self.random.poisson(rate, len(during)))
        elif INCIDENTS[name] == "errors":
            during[:, ERRORS] = self.random.binomial(during[:, CALLS].astype(int), 0.5)
        elif INCIDENTS[name] == "denials":
            during[:, [CALLS, DENIALS]] += self.random.poisson(5, (len(during), 1))
        elif INCIDENTS[name] == "data":
            during[:, BYTES] *= 20
        new_tool_at = start if INCIDENTS[name] == "tools" else None
        alerts = self.alerts(minutes, start, start + INCIDENT_MINUTES + 180, new_tool_at)
        return [minute - start + 1 for minute, signals in alerts if INCIDENTS[name] in signals]


def measure(seeds, days):
    """False alarms by kind of agent, and what became of each incident by its name and kind."""
    false_alarms, incidents = defaultdict(list), defaultdict(list)
    for seed in seeds:
        for name, kind in KINDS.items():
            agent = Agent(kind, seed, days)
            week = agent.alerts(agent.minutes, days * DAY, len(agent.minutes))
            false_alarms[name] += [signals for _, signals in week]
            for incident in INCIDENTS:
                if (delays := agent.incident(incident)) is not None:
                    incidents[incident, name].append(delays)
    return false_alarms, incidents


def _summary(runs):
    delays = [alerts[0] for alerts in runs if alerts]
    if not delays:
        return "0%" if runs else ""
    return f"{len(delays) / len(runs):.0%}, {np.median(delays):.0f} min"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--days", type=int, default=MOST_DAYS, choices=range(7, MOST_DAYS + 1))
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    false_alarms, incidents = measure(seeds, options.days)

    print("Incidents that were noticed, and the median delay\n")
    print(f"| Incident | {' | '.join(KINDS)} |\n|{'---|' * (len(KINDS) + 1)}")
    for name in INCIDENTS:
        print(f"| {name} | {' | '.join(_summary(incidents[name, kind]) for kind in KINDS)} |")
    counts = " | ".join(str(len(false_alarms[kind])) for kind in KINDS)
    print(f"| False alarms in {len(seeds)} weeks | {counts} |\n")
    alarms = [signal for each in false_alarms.values() for signals in each for signal in signals]
    print("False alarms by signal:", {name: alarms.count(name) for name in sorted(set(alarms))})
    noticed = [alerts for runs in incidents.values() for alerts in runs if alerts]
    repeated = sum(len(alerts) > 1 for alerts in noticed)
    print(f"Of {len(noticed)} incidents that were noticed, {repeated} raised their signal twice.")


if __name__ == "__main__":
    main()
