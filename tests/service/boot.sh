#!/bin/sh
# Boots systemd as PID 1 of new namespaces, with the example units. See test_systemd.py.
# The working folder has what the machine keeps between boots. All else is read-only, or in memory.
set -eu
libraries=$1

mount --bind . .
cd "$PWD"
mount -t overlay overlay -o lowerdir=etc:/etc /etc
mount -t tmpfs tmpfs dev
for name in null zero random urandom; do
    touch dev/$name
    mount --bind /dev/$name dev/$name
done
mkdir dev/shm
mount --no-mtab --bind "$libraries" opt/libraries
for name in dev opt var; do
    mount --no-mtab --no-canonicalize --rbind $name /$name
done
mount -t tmpfs tmpfs /run
cp -a units /run/units
cd /
mount -t tmpfs tmpfs /tmp
mount -t tmpfs tmpfs /sys
mkdir -p /sys/fs/cgroup
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount --bind -o ro /proc/sys /proc/sys
mount -o remount,bind,ro /

# No unit and no generator of this machine's is loaded.
exec env -i container=test SYSTEMD_UNIT_PATH=/run/units SYSTEMD_GENERATOR_PATH=/run/none \
    /lib/systemd/systemd --unit=multi-user.target --log-target=null --show-status=no
