#!/bin/busybox sh
# shellcheck shell=dash
# Process 1 of a guest: mounts its disk as the root, with the host's /usr in it, and then runs
# whatever the host sends down the virtio port.
set -e
/bin/busybox --install -s /bin
# A module that is tuned for another CPU refuses to load, and the generic one follows it.
for module in /modules/*; do insmod "$module" || true; done

mkdir /disk
mount -t devtmpfs dev /dev
mount -t ext4 /dev/vda /disk
cd /disk
mkdir -p dev etc proc run sys tmp usr var/lib opt/buildwarden opt/kernel root
chmod 1777 tmp
for folder in bin sbin lib lib64; do ln -sfn "usr/$folder" "$folder"; done
for share in usr opt/buildwarden opt/kernel; do
    mount -t 9p -o trans=virtio,ro,cache=loose,msize=262144 "$share" "$share"
done
mount -o move /dev dev
mount -t proc proc proc
mount -t sysfs sys sys
mount -t cgroup2 cgroup sys/fs/cgroup
mount -t tmpfs -o mode=755 run run
ln -s /proc/self/fd dev/fd

until [ -e dev/vport0p1 ]; do sleep 0.1; done
exec switch_root . /usr/bin/env -i HOME=/root PATH=/opt/buildwarden/bin:/usr/sbin:/usr/bin \
    /bin/bash <>dev/vport0p1 >&0
