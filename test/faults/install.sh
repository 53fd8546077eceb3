#!/usr/bin/env bash
# Installs what the fault campaign needs beyond the lab's programs. It does nothing when all is there.
set -euo pipefail

missing=()
command -v nft >/dev/null || missing+=(nftables)
command -v ip >/dev/null || missing+=(iproute2)
{ command -v unshare && command -v setpriv; } >/dev/null || missing+=(util-linux)
[ "${#missing[@]}" -gt 0 ] || exit 0

export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -y -qq --no-install-recommends "${missing[@]}"
