"""Prints docs/findings.md from the rules' own table.

usage: python3 scripts/findings_doc.py build/bin/gpuvet > docs/findings.md
"""

import json
import subprocess
import sys

HEAD = """# Findings

Every code that gpuvet can raise. Codes are stable. One marked * means that something was not tested: unless it is only
info, the verdict is at best incomplete. `scripts/findings_doc.py` writes this page from `gpuvet list --findings`.

| Code | Meaning | What to do | Usual remedy |
|---|---|---|---|"""


def main() -> None:
    print(HEAD)
    for code in json.loads(subprocess.check_output([sys.argv[1], "list", "--findings", "--format", "json"]))[
        "findings"
    ]:
        action = code["action"].replace("*", r"\*")
        print(f"| `{code['code']}` | {code['meaning']}{' *' if code['blocks'] else ''} | {action} | {code['remedy']} |")


if __name__ == "__main__":
    main()
