#!/usr/bin/env bash
# Runs make in a fresh clone, in a new and bare Debian. It needs root.
# usage: bare_root.sh FOLDER SUITE root|nobody TARGET...
set -euo pipefail
root=$1 suite=$2 user=$3
top=$(cd "$(dirname "$0")/../.." && pwd)

# One who has no root cannot install pip.
[[ -d $root ]] || mmdebstrap --quiet --variant=apt --include="make,git,ca-certificates$([[ $user == root ]] || echo ,python3-pip)" "$suite" "$root"
# The way to the package archives is this machine's.
cp -L /etc/{hosts,resolv.conf} "$root/etc"
[[ ! -f /etc/pip.conf ]] || cp /etc/pip.conf "$root/etc"
cp -r /usr/local/share/ca-certificates "$root/usr/local/share"
cp /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs"
[[ -d $root/home/gpuvet ]] || git clone --quiet --no-hardlinks "$top" "$root/home/gpuvet"
chown -R "$user" "$root/home"

# shellcheck disable=SC2016 # for the inner shell
exec unshare --mount --propagation private bash -ec '
  mount --bind "$0" "$0" # as in a container, the root is a mount, which replay --output needs
  for folder in proc sys dev; do mount --rbind "/$folder" "$0/$folder"; done
  exec chroot --userspec "$1" "$0" env -i -C /home/gpuvet HOME=/home PATH=/usr/sbin:/usr/bin:/sbin:/bin \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt make "${@:2}"' "$root" "$user" "${@:4}"
