"""What was chosen for an output at one level, in plain numbers and words."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np

from krigflow.fidelity.links import FAMILY_OF
from krigflow.fidelity.output import Output
from krigflow.gp.markov import Mixing


def describe(output: Output) -> dict[str, Any]:
    """The weight of each link, and what else was chosen for the coordinate that carries the most of the output."""
    main = output.chains[int(np.argmax(output.shares))]
    member = max(main.members, key=lambda member: member.weights.sum())
    links, evidence = defaultdict[str, float](float), dict[str, float]()
    for form, weight in output.links.items():
        links[FAMILY_OF[form]] += weight
    for form, value in sorted(main.evidence.items(), key=lambda item: -item[1]):
        evidence.setdefault(FAMILY_OF[form], round(value - max(main.evidence.values()), 2))
    mixing = Mixing.worst([chain.mixing for chain in output.chains if chain.mixing])
    return {
        "links": {link: round(links[link], 3) for link in sorted(links, key=lambda link: -links[link])}
        if output.lower
        else {},
        "forms": {form: round(weight, 3) for form, weight in output.links.items()} if output.lower else {},
        "log_evidence": evidence if main.lower else {},
        "kernel": member.kernel.terms[0].profile,
        "output_warp": member.warp.kind,
        "input_warp": "beta" if member.kernel.warped else "none",
        "noise": float(
            np.sqrt(np.mean(output.gaussian(main.x[:64]).variance - output.gaussian(main.x[:64], False).variance))
        ),
        "mcmc": mixing and asdict(mixing),
    }
