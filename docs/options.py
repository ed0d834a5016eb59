"""Writes options.md from `TrainConfig`: python -m docs.options"""

import json
from pathlib import Path

from wordkin.config import OPTION_GROUPS

_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_HEAD = """# Training options

To change how a model is trained, set an option:

```console
$ wordkin train corpus.txt --dim 200 --min-count 10
default@1 is live.
```

Each is a field of `POST /train`, a keyword of `wordkin.train`, and a flag of `wordkin train` (`min_count` is
`--min-count`, with `WORDKIN_MIN_COUNT` as its default). An unknown option is an error.
"""
_TABLE = "| Option | Values | Default | Meaning |\n| --- | --- | --- | --- |\n"


def page():
    sections = [f"## {title}\n\n{group.__doc__}\n\n{_table(group)}" for title, group in OPTION_GROUPS.items()]
    return "\n".join([_HEAD, *sections])


def _table(group):
    rows = []
    for name, schema in group.model_json_schema()["properties"].items():
        kind = schema.get("anyOf", [schema])[0]
        bounds = [f"{sign} {kind[key]:,}" for key, sign in _BOUNDS.items() if kind.get(key, 2**31) < 2**31]
        values = ", ".join([f"`{choice}`" for choice in kind.get("enum", ())] or [kind["type"], *bounds])
        default = "" if schema["default"] is None else f"`{json.dumps(schema['default']).strip(chr(34))}`"
        rows.append(f"| `{name}` | {values} | {default} | {schema['description']} |\n")
    return _TABLE + "".join(rows)


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page())
