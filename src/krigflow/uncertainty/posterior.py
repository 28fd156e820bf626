"""The posterior on the unit cube: a flow learns it, and importance weights correct what the flow gets wrong."""

import logging

import numpy as np
from scipy.special import log_softmax

from krigflow.errors import KrigflowError
from krigflow.records import Array, record
from krigflow.sampling.clusters import fit_clusters
from krigflow.sampling.flow import Flow
from krigflow.sampling.proposal import Mixture, Proposal, Uniform, inside
from krigflow.sampling.teaching import teach
from krigflow.sampling.transport import FlowProposal
from krigflow.sampling.weights import effective, log_mean, power, resample
from krigflow.sampling.whitening import Unbounded, Whitened, Whitening
from krigflow.study.flows import FlowSettings
from krigflow.uncertainty.tempering import LogLikelihood, explore

log = logging.getLogger(__name__)

SHARES = (0.8, 0.18, 0.02)  # of the flow, the clusters and the prior
LESSON = 10_000
STEPS = 2000
SETTINGS = FlowSettings(masks="fewest", activation="silu", batch=256, rate=3e-3)
MOST_ROUNDS = 4
SOFTENED = 0.3
FADE = 0.5
EFFICIENT = 0.5
MOST_PER_DRAW = 15


@record
class Posterior:
    """Equally weighted `draws` (draws, d) on the unit cube, resampled from `proposed` weighted ones.

    `effective` is Kish's effective number of the weighted draws, and `log_evidence` the log of the likelihood's mean
    over the cube. `flow` is the trained flow, in the coordinates that `whitening` and then `Unbounded.squash` give.
    """

    draws: Array
    effective: float
    proposed: int
    log_evidence: float
    flow: Flow
    whitening: Whitening


def sample_posterior(log_likelihood: LogLikelihood, dimension: int, *, draws: int = 4000, seed: int = 0) -> Posterior:
    """Draw from the posterior under a uniform prior on the unit cube.

    `log_likelihood` maps points (n, d), always inside the cube, to (n,), and may be -inf. The proposal q is frozen
    before the draws that count are made, so their weights L / q give consistent estimates however well it was trained.
    Drawing goes on until their effective number reaches `draws`, or warns that it could not.
    """
    if dimension < 1 or draws < 1:
        raise KrigflowError(f"Asked for {draws} draws of {dimension} inputs. Give at least one of each.")
    rng = np.random.default_rng(seed)
    target = _on_cube(log_likelihood)
    log.info("Finding the posterior's mass")
    flow, whitening, proposal, x, log_weights = _learn(target, explore(target, dimension, rng), rng)

    most = MOST_PER_DRAW * max(draws, 4000)
    while (reached := effective(log_weights)) < draws and len(x) < most:
        lacking = 1.05 * len(x) * (draws / max(reached, 1) - 1)
        more, more_weights = _weighted_draws(target, proposal, min(int(lacking) + 100, most - len(x)), rng)
        x, log_weights = np.vstack([x, more]), np.append(log_weights, more_weights)
    log.info("%d weighted draws are worth %.0f independent ones", len(x), reached)
    if reached < draws:
        log.warning(
            "The posterior is hard to sample: its %d draws are worth only %.0f independent ones.", draws, reached
        )
    return Posterior(x[resample(log_weights, draws, rng)], reached, len(x), log_mean(log_weights), flow, whitening)


def _learn(
    target: LogLikelihood, clouds: list[Array], rng: np.random.Generator
) -> tuple[Flow, Whitening, Proposal, Array, Array]:
    """Train the flow, and mix it with broader proposals that bound the weights where it is too thin.

    Each round adds weighted draws from the latest proposal, at first clusters fitted to the clouds, to a pool that
    starts as the first cloud. A set of draws counts in the pool by its effective number, and the cloud, whose points
    are not independent, by a quarter of its size. The last proposal is returned with its draws and their log weights,
    on which nothing was trained.
    """
    count, dimension = clouds[0].shape
    sizes = np.array([len(cloud) for cloud in clouds])
    proposal = Mixture(tuple(fit_clusters(cloud, rng) for cloud in clouds), tuple(sizes / sizes.sum()))
    pool, pool_weights = clouds[0], np.full(count, np.log(1 / 4))
    flow = Flow.start(dimension, rng, SETTINGS)
    x, log_weights = _weighted_draws(target, proposal, LESSON, rng)
    for index in range(MOST_ROUNDS):
        if (kept := log_weights > -np.inf).any():
            softened = log_weights[kept] * power(log_weights[kept], SOFTENED * kept.sum())
            pool = np.vstack([pool, x[kept]])
            pool_weights = np.append(pool_weights + np.log(FADE), np.log(effective(softened)) + log_softmax(softened))
        cloud = pool[resample(pool_weights, 2 * count, rng)]
        if index == 0:
            whitening = Whitening.of(cloud)
        log.info("Training the flow on an effective %.0f points", effective(pool_weights))
        squashed = Unbounded.squash(whitening.forward(pool)[0])
        flow, _ = teach(flow, squashed, pool_weights, None, rng, SETTINGS, steps=STEPS)
        learned = Whitened(whitening, Unbounded(FlowProposal(flow)))
        proposal = Mixture((learned, fit_clusters(cloud, rng), Uniform(dimension)), SHARES)
        x, log_weights = _weighted_draws(target, proposal, LESSON, rng)
        if effective(log_weights) > EFFICIENT * LESSON:
            break
    return flow, whitening, proposal, x, log_weights


def _weighted_draws(
    target: LogLikelihood, proposal: Proposal, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draws (count, d) and the logs of their weights L / q."""
    x = proposal.draw(count, rng)
    log_weights = target(x)
    possible = log_weights > -np.inf
    log_weights[possible] -= proposal.log_density(x[possible])
    return x, log_weights


def _on_cube(log_likelihood: LogLikelihood) -> LogLikelihood:
    """The same function with its answers checked, and -inf outside the cube, where it is not called."""

    def target(x: Array) -> Array:
        within, values = inside(x), np.full(len(x), -np.inf)
        if not within.any():
            return values
        found = np.asarray(log_likelihood(x[within]), float)
        if found.shape != (within.sum(),):
            raise KrigflowError(
                f"The log-likelihood of {within.sum()} points has shape {found.shape}. Return one number a point."
            )
        values[within] = found
        if (bad := np.flatnonzero(~(values < np.inf))).size:
            raise KrigflowError(
                f"The log-likelihood is {values[bad[0]]} at {x[bad[0]].round(4).tolist()} in the unit cube. "
                "Return a finite number, or -inf where the inputs are impossible."
            )
        return values

    return target
