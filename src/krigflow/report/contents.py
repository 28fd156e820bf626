"""All that a report is about."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from krigflow.report.findings import Findings
from krigflow.report.integral_findings import IntegralFindings
from krigflow.report.summary import summary


@dataclass(frozen=True)
class Contents:
    findings: Findings | None
    integral: IntegralFindings | None

    @classmethod
    def load(cls, paths: Mapping[str, Any]) -> "Contents":
        findings = Findings.load(paths) if "model" in paths else None
        return cls(findings, IntegralFindings.load(paths) if "integral" in paths else None)

    @property
    def summary(self) -> dict[str, Any]:
        stages = summary(self.findings) if self.findings else {}
        return stages | ({"integrate": self.integral.summary} if self.integral else {})
