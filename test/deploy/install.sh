#!/bin/sh
# Installs what `npm run test:deploy` and `npm run test:tools` need on Debian. Run it as root, after `npm ci`. It does nothing twice.
# With --packages-only it stops after Debian's packages, and leaves the lab's cache alone.
set -eu
cd "$(dirname "$0")/../.."

missing=
for need in buildah:buildah containerd:containerd runc:runc ip:iproute2 unshare:util-linux openssl:openssl jq:jq \
  ansible-playbook:ansible-core zsh:zsh fish:fish lua5.1:lua5.1 qemu-aarch64-static:qemu-user-static; do
  command -v "${need%:*}" >/dev/null || missing="$missing ${need#*:}"
done
# The C and C++ runtimes for the arm64 executable.
[ -e /usr/aarch64-linux-gnu/lib/libstdc++.so.6 ] || missing="$missing libstdc++6-arm64-cross"
if [ -n "$missing" ]; then
  apt-get update -qq
  # shellcheck disable=SC2086
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
fi

[ "${1:-}" != --packages-only ] || exit 0
exec node_modules/.bin/tsx test/deploy/support/install.ts
