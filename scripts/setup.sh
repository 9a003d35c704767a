#!/usr/bin/env bash
# Installs what is missing for each of: build, mpi, test, slow-test, coverage, lint, portable.
# It says what it installs, and never touches a driver.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/setup_cuda.sh
source scripts/setup_cuda.sh

readonly python_test_wheels=('nanobind==3.1.*' 'numpy==2.*' 'ml_dtypes>=0.5' 'hypothesis==6.*' 'pytest>=8')

say() { echo "setup: $*" >&2; }

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "this is not Debian or Ubuntu, so see to it yourself that these are installed: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  say "installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || { say "that needs root, and there is no sudo. Ask an administrator." && exit 1; }
    say "that needs root, so it will use sudo. No driver package is installed, upgraded or removed."
    as_root=(sudo)
  fi
  local install=(install --yes --no-install-recommends --no-remove "${missing[@]}") plan
  "${as_root[@]}" apt-get update -qq || say "a package source did not answer; going on with the others"
  plan=$(LC_ALL=C apt-get --simulate "${install[@]}")
  if grep -E '^(Inst|Remv|Conf) [^ ]*(nvidia|cuda|nouveau|dkms|linux-(image|modules|headers))' <<<"$plan" >&2; then
    say "stopping: apt-get would change the driver or kernel packages above. Nothing was installed."
    exit 1
  fi
  # Ubuntu's needrestart would otherwise restart the server's services.
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -qq "${install[@]}"
}

install_linters() {
  install_packages git shellcheck python3-venv clang-format-22 clang-tidy-22
  [[ -x .deps/lint/bin/ruff && -x .deps/lint/bin/mypy ]] && return
  say "installing ruff and mypy into .deps/lint"
  python3 -m venv .deps/lint
  .deps/lint/bin/pip install --quiet --disable-pip-version-check 'ruff==0.14.*' 'mypy==1.18.*'
}

# From the distribution's Python, whose headers are a package. The list is written last, so a broken run is repeated.
install_venv() {
  local folder=$1
  shift
  install_packages python3-venv python3-dev
  [[ -f $folder/installed && $(<"$folder/installed") == "$*" ]] && return
  say "installing into $folder: $*"
  PATH=/usr/bin:$PATH python3 -m venv "$folder"
  "$folder/bin/pip" install --quiet --disable-pip-version-check --no-compile "$@"
  echo "$*" >"$folder/installed"
}

# Unpacked and not installed, as the package would start a server.
install_promtool() {
  command -v promtool >/dev/null || [[ -x .deps/promtool/usr/bin/promtool ]] && return
  local package=prometheus
  if apt-cache show promtool 2>/dev/null | grep '^Package:' >/dev/null; then package=promtool; fi
  say "unpacking promtool from the package $package into .deps/promtool"
  mkdir -p .deps/promtool
  (cd .deps/promtool && apt-get download -qq "$package" && dpkg-deb --extract ./*.deb . && rm ./*.deb)
}

install_kubernetes() {
  [[ -x .deps/kubernetes/bin/helm ]] && return
  find_conda >/dev/null || { say "the tests of the Helm chart need micromamba, mamba or conda, and will be skipped" && return; }
  fetch_from_conda .deps/kubernetes kubernetes-helm kubernetes-server kubernetes-client etcd
}

for part in "$@"; do
  case $part in
    build)
      install_packages g++ cmake ninja-build libcli11-dev libfmt-dev nlohmann-json3-dev libhwloc-dev opencl-c-headers \
        libpugixml-dev libtomlplusplus-dev libelf-dev libarchive-dev libssl-dev zlib1g-dev \
        libhwy-dev libibverbs-dev rapidjson-dev libsqlite3-dev
      # Debian has two builds of libcurl, which exclude each other.
      c++ -M -x c++ -include curl/curl.h /dev/null >/dev/null 2>&1 || install_packages libcurl4-openssl-dev
      install_toolkit
      ;;
    # A site's own MPI is the one that knows its launcher and network.
    mpi) command -v mpicxx >/dev/null || install_packages libopenmpi-dev openmpi-bin ;;
    test) install_packages libgtest-dev libgmock-dev python3-pytest python3-jsonschema ocl-icd-libopencl1 pocl-opencl-icd \
      pkg-config makeself xz-utils openssl python3-yaml
      install_venv .deps/python "${python_test_wheels[@]}"
      install_promtool ;;
    slow-test) install_packages git chromium fonts-dejavu-core slurmctld slurmd slurm-client munge
      install_venv .deps/frameworks "${python_test_wheels[@]}" torch torchvision jax
      install_kubernetes ;;
    coverage) install_packages gcovr ;;
    lint) install_linters ;;
    portable) install_portable_toolchain ;;
    *) say "usage: $0 build|mpi|test|slow-test|coverage|lint|portable..." && exit 2 ;;
  esac
done
