#!/bin/sh
# Signs the webhook's serving certificate with your CA, and prints it as a Secret, for certificates.source=secret.
#   certs/serving.sh CA_CERT CA_KEY [DAYS [NAME]] | kubectl apply --server-side --force-conflicts --namespace etcd-guard -f -
# NAME is what the API server calls: DNS:etcd-guard.NAMESPACE.svc, or with webhook.url, DNS:HOST or IP:ADDRESS.
set -eu
[ $# -ge 2 ] && [ $# -le 4 ] || { echo "usage: $0 CA_CERT CA_KEY [DAYS [NAME]]" >&2; exit 2; }
. "$(dirname "$0")/common.sh"

sign "$1" "$2" "${3:-365}" "extendedKeyUsage=serverAuth
subjectAltName=${4:-DNS:etcd-guard.etcd-guard.svc}"
print_secret etcd-guard-tls "$1"
