#!/usr/bin/env bash
# Makes the guest pass for a freshly flashed Jetson in a power mode with two of four cores offline.
set -euo pipefail
cp -r /media/usb/fakes /media/usb/toy /media/usb/row /opt
useradd --create-home --groups sudo,video engineer
echo 'engineer ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/engineer
echo '# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic, EABI: aarch64' >/etc/nv_tegra_release
echo '{"sms": 8, "gpu_library": "/opt/fakes/gpu"}' >/etc/fake-unit.json
echo 'import sys; sys.path[:0] = ["/opt/fakes/tests/fakes/site", "/opt/fakes"]' \
    >/usr/lib/python3/dist-packages/fakes.pth
python3 -m compileall -q /opt/fakes/tests /opt/fakes/gpu/onnxruntime/{__init__.py,capi}

cat >/usr/local/bin/cores-offline <<'END'
#!/bin/sh
for core in 1 2 3; do echo 1 >/sys/devices/system/cpu/cpu$core/online; done
for core; do echo 0 >/sys/devices/system/cpu/cpu$core/online; done
END
chmod +x /usr/local/bin/cores-offline

# An emulated start takes most of the two minutes that a real one is given.
mkdir -p /etc/systemd/system/service.d
printf '[Service]\nTimeoutStartSec=600\n' >/etc/systemd/system/service.d/emulated.conf
systemctl daemon-reload

service() {
    printf '[Unit]\nBefore=edgecount.service\n[Service]\nType=%s\nExecStart=%s\n[Install]\nWantedBy=multi-user.target\n' \
        "$2" "$3" >"/etc/systemd/system/$1.service"
    systemctl enable --quiet --now "$1"
}
service power-mode oneshot '/usr/local/bin/cores-offline 1 2'
service nvargus-daemon simple '/usr/bin/sleep infinity'
sync
