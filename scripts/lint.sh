#!/usr/bin/env bash
# Formats with --fix; otherwise runs every linter. It reads the compile commands that `make test` leaves.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/.deps/lint/bin:$PWD/.deps/actionlint/bin:$PATH

files() { git ls-files --cached --others --exclude-standard -- "$@"; }
mapfile -t native < <(files '*.cpp' '*.hpp' '*.cu' '*.cuh' '*.h' '*.c')
mapfile -t shell < <(files '*.sh' .ci/run)
mapfile -t python_source < <(files '*.py' '*.pyi' ':!:*tests/*')

if [[ ${1:-} == --fix ]]; then
  clang-format-22 -i "${native[@]}"
  ruff check --quiet --fix-only .
  ruff format --quiet .
  exit
fi

clang-format-22 --dry-run --Werror "${native[@]}"
ruff check .
ruff format --check .
mypy --python-executable .deps/python/bin/python "${python_source[@]}"
shellcheck "${shell[@]}"
actionlint
python3 scripts/tidy.py "${BUILD:-build}"
