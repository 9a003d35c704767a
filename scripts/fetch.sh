# shellcheck shell=bash
# Fetches into .deps, with no root. A folder is whole once it has the file `installed`, which lists what it holds.

say() { echo "setup: $*" >&2; }
has() { [[ -f $1/installed && $(<"$1/installed") == "${*:2}" ]]; }

give_up() {
  say "could not get $1."
  say "With no network, run the same make target at the same path on a machine that has one, and copy its .deps folder"
  say "here. Or install the compilers and libraries that docs/install.md lists, and run make with TOOLS=system."
  exit 1
}

# pip's settings are kept, and another environment's packages are not.
own_pip() { env -u PYTHONPATH PIP_ROOT_USER_ACTION=ignore "$1" -m pip "$2" --quiet --disable-pip-version-check "${@:3}"; }

# FOLDER PIP_ARGUMENT...: unpacks wheels, without what they depend on.
fetch_wheels() {
  has "$@" && return
  say "fetching from PyPI into $1: ${*:2}"
  rm -rf "$1"
  own_pip python3 install --no-deps --only-binary :all: --target "$@" || give_up "${*:2} from PyPI"
  echo "${*:2}" >"$1/installed"
}

# FOLDER PLATFORM PACKAGE...: with a conda where there is one, and otherwise with conda's own library from PyPI.
fetch_from_conda() {
  has "$@" && return
  local folder=$PWD/$1 conda
  say "fetching from conda-forge into $1: ${*:3}"
  rm -rf "$folder"
  if conda=$(command -v micromamba || command -v mamba || command -v conda); then
    CONDA_SUBDIR=$2 "$conda" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "${@:3}" >&2
  else
    if ! python3 -c 'import rattler' 2>/dev/null; then
      python3 -c 'import pip, sys; assert sys.version_info >= (3, 9)' 2>/dev/null ||
        { say "this needs Python 3.9 or later with pip, as python3; or micromamba, mamba or conda" && exit 1; }
      fetch_wheels .deps/rattler 'py-rattler>=0.16,<=0.30'
    fi
    PYTHONPATH=.deps/rattler:${PYTHONPATH:-} python3 scripts/conda_forge.py "$folder" "${@:2}"
  fi || give_up "those packages from conda-forge"
  # micromamba can answer Ctrl-C with status 0.
  compgen -G "$folder/conda-meta/*.json" >/dev/null || give_up "those packages from conda-forge"
  echo "${*:2}" >"$folder/installed"
}

# PACKAGE VERSION: unpacks Debian 12's source of it into .deps/sources, from the mirror that apt uses. apt checks its
# signature. A mirror of another distribution gives that distribution's version.
fetch_source() {
  local apt=$PWD/.deps/apt folder=.deps/sources/$1
  if [[ -d $folder ]]; then
    [[ -f $folder/installed ]] || echo "$1=unknown" >"$folder/installed"
    return
  fi
  command -v apt-get >/dev/null || { say "with no apt here, unpack the source of $1 $2 into $folder yourself" && exit 1; }
  say "fetching the source of $1 into $folder"
  rm -rf "$apt/download"
  mkdir -p "$apt"/{lists/partial,parts,download/tree} .deps/sources
  sed -n 's/^deb /deb-src /p' /etc/apt/sources.list /etc/apt/sources.list.d/*.list >"$apt/sources.list" 2>/dev/null || true
  sed -s -e 's/^Types:.*/Types: deb-src/' -e '$ G' /etc/apt/sources.list.d/*.sources >"$apt/parts/all.sources" 2>/dev/null || true
  if grep -qx ID=debian /etc/os-release; then
    sed -i "s/$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)/bookworm/g" "$apt"/{sources.list,parts/all.sources}
  fi
  local get=(apt-get -qq -o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/parts"
    -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o APT::Sandbox::User=root)
  "${get[@]}" update 2>/dev/null || true # a third party's archive may have no sources
  (cd "$apt/download" && "${get[@]}" source --download-only "$1") || give_up "the source of $1 from apt's mirror"
  tar --extract --no-same-owner --strip-components 1 --directory "$apt/download/tree" --file "$apt"/download/*.orig.tar.*[z2]
  local version
  version=$(basename "$apt"/download/*.orig.tar.*[z2] | sed -E 's/^[^_]*_([0-9.]*[0-9]).*/\1/')
  [[ $version == "$2" ]] || say "this mirror has $1 $version, and gpuvet is tested with $2. Build releases on Debian."
  echo "$1=$version" >"$apt/download/tree/installed"
  mv "$apt/download/tree" "$folder"
}
