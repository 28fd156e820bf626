"""The settings of a flow: its shape, and how it is trained."""

from typing import Annotated, Literal

from pydantic import Field

from krigflow.study.values import Section


class FlowSettings(Section):
    """A normalising flow and its training."""

    start: Literal["auto", "uniform", "grid", "mixture"] = Field(
        default="auto", description="The proposal that the flow refines."
    )
    coupling: Literal["linear", "quadratic", "rational"] = "rational"
    bins: Annotated[int, Field(ge=2, le=128)] = 12
    masks: Literal["auto", "fewest"] = Field(default="auto", description="`fewest` always takes O(log d) layers.")
    layers: Annotated[int, Field(gt=0, le=64)] | None = Field(default=None, description="By default, from the masks.")
    mixing: bool = Field(default=False, description="Learn a mixing of the axes between couplings.")
    network: Literal["dense", "unet"] = "dense"
    width: Annotated[int, Field(gt=0, le=1024)] = 32
    depth: Annotated[int, Field(gt=0, le=16)] = 2
    activation: Literal["relu", "silu"] = "relu"
    encoding: Literal["direct", "one-hot", "one-blob"] = "direct"
    loss: Literal["auto", "kl", "chi2", "exponential", "tail"] = "auto"
    schedule: Literal["cosine", "constant", "exponential", "step"] = "cosine"
    rate: Annotated[float, Field(gt=0, le=1)] = 1e-2
    batch: Annotated[int, Field(ge=16, le=2**16)] = 512
    steps: Annotated[int, Field(gt=0, le=10**7)] | None = Field(default=None, description="By default, from the calls.")
