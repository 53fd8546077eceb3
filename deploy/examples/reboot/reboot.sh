#!/bin/sh
# Reboots one host: reboot.sh NODE. Start as many at once as you like, because the drains take turns.
set -eu
node=$1
# kubectl gives up when its API server goes away, and that may be on the host that went before.
retry() { for _ in 1 2 3 4 5 6 7; do "$@" && return; sleep 2; done; "$@"; }
boot_id() { kubectl get node "$node" --request-timeout=10s --output=jsonpath='{.status.nodeInfo.bootID}'; }

retry kubectl drain "$node" --ignore-daemonsets --delete-emptydir-data
before=$(retry boot_id)
# ssh fails with 255 when the host goes down under it.
ssh "$node" sudo systemctl reboot || [ $? = 255 ]
# The Node stays Ready for a while after its host has gone, so only a new boot ID proves anything.
until now=$(boot_id) && [ "$now" != "$before" ]; do sleep 2; done
retry kubectl uncordon "$node" --request-timeout=10s
