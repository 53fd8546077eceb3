#!/bin/sh
# Signs an etcd client certificate for the guard alone, and prints it as a Secret. Run it on a control-plane host.
#   certs/etcd-client.sh CA_CERT CA_KEY [DAYS] | kubectl apply --server-side --namespace etcd-guard -f -
set -eu
[ $# = 2 ] || [ $# = 3 ] || { echo "usage: $0 CA_CERT CA_KEY [DAYS]" >&2; exit 2; }
. "$(dirname "$0")/common.sh"

sign "$1" "$2" "${3:-365}" 'extendedKeyUsage=clientAuth'
print_secret etcd-guard-etcd-client "$1"
