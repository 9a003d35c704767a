"""The conventions that CONTRIBUTING.md promises."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def words(code):
    return "".join(code.split())


def test_the_example_rule_is_the_one_that_is_compiled_and_tested():
    section = (ROOT / "CONTRIBUTING.md").read_text().partition("## Adding a rule")[2].partition("\n## ")[0]
    blocks = re.findall(r"```cpp\n(.*?)```", section, re.DOTALL)
    compiled = words((ROOT / "tests/unit/verdict/rules/contributing_example_test.cpp").read_text())
    assert len(blocks) == 3 and [block for block in blocks if words(block) not in compiled] == []


def test_each_header_opens_with_a_comment_that_says_what_it_is_for():
    files = [*(ROOT / "src").rglob("*"), *(ROOT / "axisflip/src").rglob("*")]
    headers = [path for path in files if path.suffix in (".hpp", ".cuh")]
    assert len(headers) > 100
    assert [str(path.relative_to(ROOT)) for path in headers if not path.read_text().startswith("// ")] == []
