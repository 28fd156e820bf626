"""Multi-fidelity surrogates, optimisation and inference for expensive simulators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from krigflow.errors import KrigflowError

if TYPE_CHECKING:
    from krigflow.api.fitting import fit, load
    from krigflow.api.integrating import integrate
    from krigflow.api.optimizer import Optimizer
    from krigflow.api.searching import explore, optimize
    from krigflow.latent.reduction import reduce
    from krigflow.simulators.pipes import Piped

__version__ = "0.1.0"
__all__ = ["KrigflowError", "Optimizer", "Piped", "explore", "fit", "integrate", "load", "optimize", "reduce"]

_MODULES = {
    "fit": "api.fitting",
    "load": "api.fitting",
    "integrate": "api.integrating",
    "Optimizer": "api.optimizer",
    "optimize": "api.searching",
    "explore": "api.searching",
    "reduce": "latent.reduction",
    "Piped": "simulators.pipes",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'krigflow' has no attribute '{name}'")
    return getattr(import_module(f"krigflow.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
