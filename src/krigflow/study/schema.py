"""Print the study's JSON schema, which editors use to complete and check a study."""

import json

from krigflow.study.model import Study


def schema() -> str:
    return json.dumps(Study.model_json_schema(), indent=1)


if __name__ == "__main__":
    print(schema())
