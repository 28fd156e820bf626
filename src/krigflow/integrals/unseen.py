"""What training learned of an integrand that the scatter of an estimate cannot show."""

from math import hypot

from krigflow.integrals.candidate import Witnesses
from krigflow.integrals.tally import Tally
from krigflow.records import record


@record
class Unseen:
    """The mass of singularities that are `unresolved` by the cells, and that which is `blurred` by rounding at a bound.

    `few` is the number of scouts that met the integrand's support, if that was very small.
    """

    witnesses: Witnesses
    unresolved: float = 0.0
    blurred: float = 0.0
    few: int = 0

    def error(self, tally: Tally) -> float:
        return hypot(self.witnesses.unseen(tally.spectrum.largest, tally.calls), self.unresolved, self.blurred)

    def doubt(self, tally: Tally) -> str:
        """Why the error cannot be trusted, and the mend, or nothing."""
        if self.blurred > max(tally.error, 1e-3 * tally.magnitude):
            return (
                "some of the integral lies nearer to a bound, or to infinity, than floats can tell, so it may diverge. "
                "Cut it off, or change variables to move the singularity to 0"
            )
        if self.few:
            return (
                f"only {self.few} of the uniform points met the integrand, so another such region may be missing. "
                "Allow more `train_calls`, or give `hints`"
            )
        if cause := tally.spectrum.doubt:
            return f"{cause}. Allow more calls, or remove the singularity"
        return ""
