"""How many channels an integrand needs: they are split and merged on the evidence of held-out points."""

from itertools import combinations

import numpy as np

from krigflow.integrals.lesson import Claim, Lesson
from krigflow.records import Array
from krigflow.sampling.channel import Channel, correlation_of
from krigflow.sampling.channels import Channels, total
from krigflow.sampling.grid import squares
from krigflow.sampling.points import Points

MOST = 32
SAMPLE = 2048
DEAREST = 0.5  # nats a point
OVERLAPPING = 0.03
UNEVEN = 20


def restructure(
    lesson: Lesson,
    channels: Channels,
    claims: list[Claim],
    overlaps: Array,
    price: float,
    splitting: bool,
    rng: np.random.Generator,
) -> Channels:
    """Merge pairs that overlap and gain little from being two, and split each other channel that gains much.

    A split must gain `price` nats a point for each channel that there is already.
    """
    parts, shares = dict(enumerate(channels.parts[1:])), channels.shares[1:]
    price, samples = min(price * len(parts), DEAREST), [_sample(claim, rng) for claim in claims]
    new: list[tuple[Channel, float]] = []
    touching = np.maximum(overlaps, overlaps.T)
    tried: set[int] = set()
    held = rng.random(len(lesson.points)) < 0.5
    for a, b in sorted(combinations(parts, 2), key=lambda pair: -touching[pair]):
        if {a, b} & tried or touching[a, b] < OVERLAPPING or not 1 / UNEVEN < shares[a] / shares[b] < UNEVEN:
            continue
        tried |= {a, b}
        pair = np.append(samples[a][0], samples[b][0])
        points = lesson.points[pair]
        weights = np.append(shares[a] * samples[a][1], shares[b] * samples[b][1])
        first = np.arange(len(weights)) < len(samples[a][0])
        gain, _, _ = _gain(points, weights, held[pair], first, lesson.choices, 1)
        if gain < price / 2 * min(1, 4 * min(shares[[a, b]]) / shares[[a, b]].sum()):
            new.append((Channel.fit(points, weights, lesson.choices), shares[[a, b]].sum()))
            del parts[a], parts[b]
    for index in list(parts) * splitting:
        own, weights = samples[index]
        points = lesson.points[own]
        if len(parts) + len(new) < MOST and len(points) > lesson.wanted:
            first = _divide(points, weights, rng)
            gain, error, halves = _gain(points, weights, held[own], first, lesson.choices, 3)
            if gain > price + 2 * error:
                new += [(half, share * shares[index]) for half, share in halves]
                del parts[index]
    if not new:
        return channels
    kept = [(channels.parts[0], channels.shares[0]), *((part, shares[index]) for index, part in parts.items()), *new]
    return Channels(tuple(part for part, _ in kept), np.array([share for _, share in kept]))


def _sample(claim: Claim, rng: np.random.Generator) -> tuple[Array, Array]:
    """At most about SAMPLE of a claim's points, with weights that stand for them all."""
    points = np.flatnonzero(claim.weights * SAMPLE > rng.random(len(claim.weights)))
    return points, np.maximum(claim.weights[points], 1 / SAMPLE)


def _divide(points: Points, weights: Array, rng: np.random.Generator) -> Array:
    """Two halves of a channel's points: by a discrete value, along its length, core and rim, or about two points."""
    if len(points.picks) and (not len(points.x) or rng.random() < 0.4):
        picks = rng.choice(points.picks)
        return picks == rng.choice(picks)
    correlation, deviations = correlation_of(points.x, shares := weights / weights.sum())
    z = (points.x - (points.x @ shares)[:, None]) / deviations[:, None]
    lengths, directions = np.linalg.eigh(correlation)
    if lengths[-1] > 1.3 and rng.random() < 0.6:
        return directions[:, -1] @ z > 0
    if rng.random() < 0.3:
        radii = squares(directions.T @ z / np.sqrt(lengths.clip(1e-12))[:, None])
        return radii < np.median(radii)
    first, second = (squares(z - z[:, [seed]]) for seed in rng.choice(len(weights), 2, replace=False))
    return first < second


def _gain(
    points: Points, weights: Array, held: Array, first: Array, choices: tuple[int, ...], steps: int
) -> tuple[float, float, list[tuple[Channel, float]]]:
    """The nats a `held` point by which two channels, started on `first` and the rest, beat one; its error; the two."""
    seen, unseen = points[np.flatnonzero(~held)], points[np.flatnonzero(held)]
    members, halves = np.array([first[~held], ~first[~held]]), []
    for step in range(steps):
        if members.sum(axis=1).min() < 8 or held.sum() < 8:
            return 0.0, np.inf, []
        claims = members * weights[~held]
        halves = [(Channel.fit(seen[np.flatnonzero(c)], c[c > 0], choices), c.sum() / claims.sum()) for c in claims]
        terms = _log_terms(halves, seen if step + 1 < steps else unseen)
        members = np.exp(terms - total(terms))
        members[members < 1e-3] = 0
    whole = _log_terms([(Channel.fit(seen, weights[~held], choices), 1)], unseen)[0]
    gains, shares = (total(terms) - whole).clip(-10, 10), weights[held] / weights[held].sum()
    return shares @ gains, float(np.linalg.norm(shares * (gains - shares @ gains))), halves


def _log_terms(parts: list[tuple[Channel, float]], points: Points) -> Array:
    return np.array([np.log(share) + part.log_density(points) for part, share in parts]).clip(-100)
