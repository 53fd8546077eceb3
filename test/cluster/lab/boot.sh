#!/bin/bash
# Process 1 of a host: boot.sh NAME DISK PROGRAMS. DISK holds all that survives a power cut.
set -eu
[ $$ = 1 ] || { echo "$0 is only for a new PID namespace" >&2; exit 2; }
name=$1 disk=$2 programs=$3

mount --make-rprivate /
mount -t tmpfs -o mode=755 tmpfs /run
. "$(dirname "$0")/../../deploy/host/confine-kubelet.sh"
# A kubelet reports this, and every boot has its own.
cat /proc/sys/kernel/random/uuid >/run/boot-id
mount --bind /run/boot-id /proc/sys/kernel/random/boot_id
# kubeadm's static Pods make folders under /usr, which must not appear on the real machine.
mount -t overlay -o "lowerdir=/usr,upperdir=$disk/usr,workdir=$disk/usr-work" overlay /usr
for folder in etc var/lib var/log; do mount --bind "$disk/$folder" "/$folder"; done
# The kubelet wants shared mounts. These are shared with this host's containers only.
mount --make-rshared /
ln -sf "$programs"/* /usr/local/bin/
hostname "$name"
echo 1 >/proc/sys/net/ipv4/ip_forward

until ip route show default | grep -q .; do sleep 0.05; done
# A Go program spends less of the cores with one thread and fewer collections.
export GOMAXPROCS=1 GOGC=300
containerd >>/var/log/containerd.log 2>&1 &

# All that systemd does for kubeadm: keep the kubelet running, unless systemctl has stopped it.
while sleep 0.2; do
  [ -e /var/lib/kubelet/config.yaml ] && [ ! -e /run/kubelet.off ] || continue
  (
    . /var/lib/kubelet/kubeadm-flags.env
    # shellcheck disable=SC2086
    exec kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
      --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS
  ) >>/var/log/kubelet.log 2>&1 &
  echo $! >/run/kubelet.pid
  wait $! || true
  rm /run/kubelet.pid
done
