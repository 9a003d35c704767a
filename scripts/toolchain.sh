# shellcheck shell=bash
# shellcheck disable=SC2154 # static_libraries is from scripts/libraries.sh
# The tools that depend on no distribution: g++ 14 for glibc 2.28, CUDA 12.9, and the libraries, all under .deps.

readonly toolchain=.deps/toolchain
case $(uname -m) in
  aarch64) readonly platform=linux-aarch64 ;;
  *) readonly platform=linux-64 ;;
esac
readonly toolchain_packages=("gxx_$platform=14" "sysroot_$platform=2.28" binutils cmake=3.31 ninja=1 make pkg-config
  cuda-nvcc-impl=12.9 cuda-cudart-static=12.9 libcublas-dev=12.9 nccl=2.29 python=3.12 pip wheel xz
  libhwloc=2.12 pugixml=1.13 re2=2022.06.01 libsqlite=3 zlib=1.3
  elfutils libarchive=3 libcurl=8 openssl=3 rdma-core opencl-headers)

# Given the driver's folder in /proc. CUDA 13 needs driver 580, and has dropped Volta.
runs_cuda_13() {
  { [[ ! -r $1/version ]] || grep -qE 'NVRM.* (5[89][0-9]|[6-9][0-9]{2})\.[0-9]+' "$1/version"; } &&
    ! grep -qsE '^Model:.*(V100|TITAN V)' "$1"/gpus/*/information
}

# conda-forge's g++ would write its own folder into every program that it links.
forget_rpath() { sed -i 's/%{!static:-rpath [^}]*}//' "$1"/lib/gcc/*/*/specs; }

install_toolchain() {
  fetch_from_conda "$toolchain" "$platform" "${toolchain_packages[@]}"
  [[ -e $toolchain/bin/cc ]] && return
  forget_rpath "$toolchain"
  # Only its headers are wanted: the machine's own library knows the machine's cards.
  rm -f "$toolchain"/lib/libibverbs.so*
  # It would hide the C library's.
  rm -f "$toolchain/include/iconv.h"
  local name
  for name in g++ c++ gcc cc; do ln -sf "$(uname -m)-conda-linux-gnu-$name" "$toolchain/bin/$name"; done
}

# Debian's source of RE2 leaves out three generated tables. Its own build makes them from unicode-data, and so does this.
generate_re2_tables() (
  cd .deps/sources/re2/re2 || exit 1
  [[ -f unicode_groups.cc ]] && exit
  say "generating RE2's tables from the package unicode-data"
  apt-get download -qq -o APT::Sandbox::User=root unicode-data || give_up "unicode-data from apt's mirror"
  dpkg-deb --extract unicode-data_*.deb data && rm unicode-data_*.deb
  sed -i -e 's/^from six.moves import urllib/import urllib.request/' \
    -e 's|^_UNICODE_DIR = .*|_UNICODE_DIR = "data/usr/share/unicode"|' unicode.py
  perl make_perl_groups.pl >perl_groups.cc
  python3 make_unicode_casefold.py >unicode_casefold.cc
  python3 make_unicode_groups.py >unicode_groups.new
  mv unicode_groups.new unicode_groups.cc
)

# Compiles the static libraries of scripts/libraries.sh for one architecture. conda-forge has them only as shared ones.
build_static_libraries() (
  local arch=$1 prefix=$PWD/.deps/static/$1 sources=$PWD/.deps/sources library releases=()
  for library in "${static_libraries[@]%=*}"; do releases+=("$(cat "$sources/$library/installed")"); done
  has "$prefix" "${releases[@]}" && exit
  say "building ${releases[*]} for $arch"
  rm -rf "$prefix" && mkdir -p "$prefix"/{lib,include/re2,work/{hwloc,re2,zlib}} && cd "$prefix/work" || exit 1
  local tool=$arch-conda-linux-gnu
  trap 'tail -20 "$prefix/work/log" >&2' ERR
  {
    [[ -f $sources/sqlite3/sqlite3.c ]] || (cd "$sources/sqlite3" && ./configure && make sqlite3.c)
    "$tool-gcc" -Os -fPIC -DSQLITE_OMIT_LOAD_EXTENSION -c "$sources/sqlite3/sqlite3.c" &
    env -C hwloc "$sources/hwloc/configure" --host "$tool" --prefix "$prefix" --libdir "$prefix/lib" --with-pic \
      --enable-static --disable-{shared,plugins,io,libxml2,cairo,libudev} CFLAGS=-O2
    make -C hwloc/hwloc install
    make -C hwloc/include install
    "$tool-g++" -O2 -fPIC -c "$sources/pugixml/src/pugixml.cpp"
    env -C re2 "$tool-g++" -O2 -fPIC -DNDEBUG -I"$sources/re2" -c "$sources"/re2/{re2/*,util/rune,util/strutil}.cc
    env -C zlib "$tool-gcc" -O3 -fPIC -D_LARGEFILE64_SOURCE -DHAVE_UNISTD_H -DHAVE_HIDDEN -c "$sources"/zlib/*.c
    wait "$!"
  } >log 2>&1
  "$tool-ar" rcs ../lib/libsqlite3.a sqlite3.o
  "$tool-ar" rcs ../lib/libpugixml.a pugixml.o
  "$tool-ar" rcs ../lib/libre2.a re2/*.o
  "$tool-ar" rcs ../lib/libz.a zlib/*.o
  cp "$sources"/{sqlite3/sqlite3.h,pugixml/src/*.hpp,zlib/zlib.h,zlib/zconf.h} ../include
  cp "$sources"/re2/re2/{filtered_re2,re2,set,stringpiece}.h ../include/re2
  cd .. && rm -rf work && echo "${releases[*]}" >installed
)

# nvcc looks for a target's files by the host compiler's architecture. They are x86-64's, with NVIDIA's Arm runtime.
install_cross_compiler() {
  fetch_from_conda .deps/cross linux-64 gxx_linux-aarch64=14 sysroot_linux-aarch64=2.28
  forget_rpath .deps/cross
  fetch_wheels .deps/arm-cuda --platform manylinux2014_aarch64 nvidia-cuda-runtime-cu12==12.9.79
  local target=$toolchain/targets/sbsa-linux
  mkdir -p "$target/lib"
  ln -sf ../x86_64-linux/{bin,include,nvvm} "$target"
  cp -u .deps/arm-cuda/nvidia/cuda_runtime/lib/lib* "$target/lib"
  ln -sf libcudart.so.12 "$target/lib/libcudart.so"
}

# gpuvet-mpi runs with the site's own Open MPI. To link it, the names in this machine's library are enough.
link_time_mpi() {
  mkdir -p ".deps/target/$1/lib"
  nm --dynamic --defined-only .deps/mpi-interface/lib/libmpi.so |
    awk '$3 ~ /^MPI_/ && $2 ~ /[TW]/ { print "void " $3 "(void) {}" } $3 ~ /^ompi_(mpi|request)_/ && $2 ~ /[BD]/ { print "char " $3 "[512];" }' |
    "$1-conda-linux-gnu-gcc" -shared -fPIC -xc - -Wl,-soname,libmpi.so.40 -o ".deps/target/$1/lib/libmpi.so"
}

# For each architecture that is named.
install_packaging() {
  [[ $platform == linux-64 || $* == aarch64 ]] || { say "packages for x86-64 are built on x86-64" && exit 1; }
  install_toolchain
  PATH=$PWD/$toolchain/bin:$PWD/.deps/cross/bin:$PATH
  local arch source
  for source in "${static_libraries[@]}"; do fetch_source "${source%=*}" "${source#*=}"; done
  generate_re2_tables
  fetch_from_conda .deps/mpi-interface "$platform" --no-deps 'openmpi 4.1.* h*'
  for arch; do
    [[ $arch == "$(uname -m)" ]] || install_cross_compiler
    link_time_mpi "$arch"
    build_static_libraries "$arch"
  done
  for source in 3.10 3.11; do fetch_from_conda ".deps/python-$source" "$platform" "python=$source"; done
  fetch_wheels .deps/nanobind 'nanobind==3.1.*'
  fetch_from_conda .deps/rpm "$platform" rpm-tools=4.20
}
