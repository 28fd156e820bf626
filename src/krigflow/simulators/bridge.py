"""A worker whose function is a model on a UM-Bridge server. Its one argument is a Bridge, as JSON."""

import json
import signal
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import requests
import umbridge

from krigflow.errors import suggest
from krigflow.simulators.worker import Function, Interruption, serve

PATIENCE = 60  # seconds for a server to say what it serves


@dataclass(frozen=True)
class Bridge:
    """`inputs` and `outputs` have the number of values of each, in the declared order."""

    url: str
    model: str
    config: dict[str, Any]
    inputs: dict[str, int]
    outputs: dict[str, int]

    def connect(self) -> Function:
        try:
            if self.model not in (models := self._models()):
                sys.exit(f'{self.url}: serves no model "{self.model}". {suggest(self.model, models)}')
            client = umbridge.HTTPModel(self.url, self.model)
            sizes, output_sizes = client.get_input_sizes(self.config), client.get_output_sizes(self.config)
        except Interruption as error:
            sys.exit(str(error))
        except (requests.RequestException, KeyError):
            sys.exit(f'{self.url}: model "{self.model}" does not give its sizes. Check the `constants`, its config.')
        if not client.supports_evaluate():
            sys.exit(f'{self.url}: model "{self.model}" cannot be evaluated. Name another `model`.')
        self._check("inputs", self.inputs, sizes)
        self._check("outputs", self.outputs, output_sizes)
        return lambda values: self._evaluate(client, sizes, values)

    def _evaluate(self, client: umbridge.HTTPModel, sizes: list[int], values: dict[str, Any]) -> dict[str, Any]:
        flat = np.hstack([values[name] for name in self.inputs]).astype(float)
        try:
            answer = client(_split(flat, sizes), self.config)
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError) as error:
            raise self._unreachable(error) from None
        except Exception as error:  # the client's only type for a model's error, and a proxy's page looks the same
            self._models()
            cause = "the server's own log has the cause" if isinstance(error, requests.JSONDecodeError) else error
            raise RuntimeError(f'model "{self.model}" failed: {cause}') from None
        return dict(zip(self.outputs, _split(np.hstack(answer), list(self.outputs.values())), strict=True))

    def _models(self) -> list[str]:
        signal.signal(signal.SIGALRM, _give_up)  # the client has no timeout of its own
        signal.alarm(PATIENCE)
        try:
            return umbridge.supported_models(self.url)
        except (OSError, KeyError, TypeError, RuntimeWarning) as error:
            raise self._unreachable(error) from None
        finally:
            signal.alarm(0)

    def _unreachable(self, error: Exception) -> Interruption:
        mend = "Start it, or mend the `url`, and run again."
        return Interruption(f"{self.url}: no UM-Bridge server answers ({type(error).__name__}). {mend}")

    def _check(self, kind: str, declared: dict[str, int], sizes: list[int]) -> None:
        if sum(sizes) != sum(declared.values()):
            names = ", ".join(f"{name} ({size})" for name, size in declared.items())
            sys.exit(
                f'{self.url}: model "{self.model}" has {kind} of sizes {sizes}, {sum(sizes)} values in all, but the'
                f" level has {sum(declared.values())}: {names}. Mend the study's `{kind}`, or the level's `lacks`."
            )


def _split(values: Any, sizes: list[int]) -> list[list[float]]:
    return [part.tolist() for part in np.split(values, np.cumsum(sizes)[:-1])]


def _give_up(*_: object) -> None:
    raise TimeoutError


def main() -> None:
    serve(Bridge(**json.loads(sys.argv[1])).connect)
