"""A disk with Debian 12 for arm64, which stands in for a fresh flash.

It has systemd, and an OpenCV with GStreamer that was built for NumPy 1, as JetPack has. It has no
pip, no edgecount and nothing of NVIDIA's.
"""

import shutil
import subprocess
from pathlib import Path

_PACKAGES = (
    "systemd", "systemd-sysv", "udev", "dbus", "kmod", "sudo", "e2fsprogs", "procps", "curl",
    "linux-image-arm64", "qemu-guest-agent", "v4l-utils", "python3", "python3-opencv",
    "gstreamer1.0-plugins-base", "gstreamer1.0-plugins-good",
)  # fmt: skip
_SMALL_INITRD = (  # the usual one takes minutes to make and to unpack under emulation
    'd="$1/etc/initramfs-tools"; mkdir -p "$d/conf.d"; echo MODULES=list >"$d/conf.d/small";'
    ' printf "%s\\n" virtio_pci virtio_blk ext4 crc32c_generic >"$d/modules"'
)
_DISK_SIZE = "12G"


def build_image(folder: Path) -> None:
    """Writes `flash.img`, `vmlinuz` and `initrd.img` into the folder. It needs root."""
    root = folder / "root"
    shutil.rmtree(root, ignore_errors=True)
    subprocess.run(
        [
            *("mmdebstrap", "--arch=arm64", "--variant=apt", f"--include={','.join(_PACKAGES)}"),
            *(
                "--dpkgopt=path-exclude=/usr/share/doc/*",
                f"--essential-hook={_SMALL_INITRD}",
                "bookworm",
                root,
            ),
        ],
        check=True,
    )
    for name in ("vmlinuz", "initrd.img"):
        shutil.copy(next(root.glob(f"boot/{name}-*")), folder / name)
    (root / "etc/hostname").write_text("unit\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost unit\n")
    (root / "etc/fstab").write_text("/dev/vda / ext4 defaults 0 1\n")
    partial = folder / "flash.partial"
    subprocess.run(["mkfs.ext4", "-qF", "-d", root, partial, _DISK_SIZE], check=True)
    partial.rename(folder / "flash.img")
    shutil.rmtree(root)
