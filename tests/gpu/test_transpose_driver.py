import json

import pytest


@pytest.mark.parametrize("kind", ["u8", "f64"])
def test_cases_are_verified_and_the_verifier_can_fail(gpuvet, kind):
    cases = "3 301 77 129 2 0 1\n2 1000000 1000000 1 0\n2 5 0 1 0\n"
    for flags, status, wrong in (([], 3, 0), (["--plant-wrong"], 1, 1)):
        done = gpuvet("transpose", "-", "--type", kind, "--format", "json", *flags, input=cases)
        assert done.returncode == status
        assert [case["wrong_elements"] for case in json.loads(done.stdout)["cases"]] == [wrong, None, 0]
