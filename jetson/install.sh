#!/usr/bin/env bash
# Installs or updates edgecount on a Jetson, from an offline bundle or, with a network, a checkout.
#   sudo bash install.sh [--cpu] [--root DIR]
# --cpu is for a machine that is no Jetson. --root puts it all under DIR, with no user or service.
# Each release has its own environment, and `current` moves to one only when its self-test passes.
set -euo pipefail
umask 022

fail() { echo "error: $*" >&2; exit 1; }

root='' cpu=false
while [ $# -gt 0 ]; do
    case $1 in
        --cpu) cpu=true ;;
        --root) root=${2?--root needs a folder}; shift ;;
        *) echo "usage: install.sh [--cpu] [--root DIR]" >&2; exit 2 ;;
    esac
    shift
done
[ -z "$root" ] || root=$(realpath -m "$root")
source=$(cd "$(dirname "$0")/.." && pwd)
python=/usr/bin/python3
opt=$root/opt/edgecount state=$root/var/lib/edgecount config=$root/etc/edgecount/unit.toml
has_service() { [ -z "$root" ] && [ -d /run/systemd/system ]; }

# Each carries its own CUDA runtime, which may not be newer than the driver. Until 12.8 they were
# published as cuda-python. edgecount/device/jetson.py chooses in the same way.
bindings_for() {
    if (($1 < 38)); then
        echo 'cuda-python==12.6.2.post1'
    elif (($1 == 38)); then
        echo 'cuda-bindings==13.0.*'
    else
        echo 'cuda-bindings==13.2.*'
    fi
}

check_import() {
    local said remedy=$2
    said=$("$python" -s -c "import $1" 2>&1) && return
    [[ $said != *libnvdla* ]] || remedy=nvidia-l4t-dla-compiler
    fail "the system's Python cannot import $1 (${said##*$'\n'}). With a network: sudo apt install $remedy"
}

check_jetson() {
    local l4t major minor
    l4t=$(sed -nE '1s/^# R([0-9]+) \(release\), REVISION: ([0-9]+).*/\1 \2/p' \
        "$root/etc/nv_tegra_release" 2>/dev/null) || true
    [ -n "$l4t" ] || fail "this is not a Jetson. To install for its CPU anyway, add --cpu."
    read -r major minor <<<"$l4t"
    ((major * 100 + minor >= 3604)) || fail "L4T $major.$minor is too old. Flash JetPack 6.1 or later."
    bindings=("$(bindings_for "$major")")
    check_import cv2 nvidia-jetpack
    check_import tensorrt nvidia-jetpack
    command -v v4l2-ctl >/dev/null ||
        fail "there is no v4l2-ctl to list a camera's modes. With a network: sudo apt install v4l-utils"
}

check_machine() {
    [ -n "$root" ] || [ "$(id -u)" = 0 ] || fail "run this with sudo."
    bindings=()
    if $cpu; then check_import cv2 python3-opencv; else check_jetson; fi
    local version
    version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
    wheels=$source/wheels/python$version
    if [ ! -d "$source/wheels" ] || [ "$(uname -m)" != aarch64 ]; then
        wheels=''
        "$python" -c 'import ensurepip' 2>/dev/null ||
            fail "Python has no pip or venv. Use an offline bundle, or: sudo apt install python3-venv"
    else
        [ -d "$wheels" ] || fail "this bundle has no wheels for Python $version. Make one with --python $version."
    fi
}

name_release() {
    local sums
    if [ -f "$source/SHA256SUMS" ]; then
        (cd "$source" && sha256sum --check --quiet SHA256SUMS) || fail "the bundle is damaged. Copy it again."
        sums=$(cat "$source/SHA256SUMS")
        package=$source/$(grep -oE 'edgecount-[^/]*\.whl$' "$source/SHA256SUMS")
    else
        sums=$(cd "$source" && find edgecount jetson deploy pyproject.toml -type f ! -name '*.pyc' \
            -print0 | sort -z | xargs -0 sha256sum)
        package=$source
    fi
    # A new JetPack needs new bindings and engines, even for the same edgecount.
    release=$opt/releases/$(cat - "$root/etc/nv_tegra_release" <<<"$sums" 2>/dev/null | sha256sum | cut -c1-12 || true)
}

make_environment() {
    rm -rf "$release"
    local pip needed=(-r "$source/jetson/requirements.txt" -c "$source/jetson/constraints.txt" "${bindings[@]}")
    if [ -n "$wheels" ]; then  # pip runs from its own wheel, so the system needs none
        "$python" -m venv --system-site-packages --without-pip "$release"
        pip=("$release/bin/python" "$(echo "$wheels"/pip-*.whl)/pip" install --no-index --find-links "$wheels")
        needed+=(pip)
    else
        "$python" -m venv --system-site-packages "$release"
        pip=("$release/bin/python" -m pip install)
    fi
    "${pip[@]}" --quiet "${needed[@]}"
    "${pip[@]}" --quiet --no-deps "$package"
}

make_folders() {
    mkdir -p "$state/surveys" "$state/exports" "$(dirname "$config")" "$root/usr/local/bin"
    [ -f "$config" ] || install -m 640 "$source/deploy/unit.toml" "$config"
    [ -z "$root" ] || return 0
    id edgecount >/dev/null 2>&1 || useradd --system --user-group --home-dir "$state" --shell /usr/sbin/nologin edgecount
    for group in video render dialout; do
        ! getent group $group >/dev/null || usermod --append --groups $group edgecount
    done
    chown edgecount: "$state/surveys"
    chgrp edgecount "$config"
}

self_test() {
    local command=("$release/bin/edgecount") settings
    export EDGECOUNT_HOME=$state
    "${command[@]}" serve --config "$config" --check
    settings=$("$release/bin/python" -c 'import sys, tomli
unit = {key.lower(): value for key, value in tomli.loads(open(sys.argv[1], encoding="utf-8-sig").read()).items()}
print(unit.get("model", "apple-boxes"))
print(unit.get("precision", "").lower())' "$config")
    local model=${settings%%$'\n'*} precision=''
    [ "$settings" = "$model" ] || precision=${settings##*$'\n'}
    if ! $cpu; then  # as the service would, so each model keeps the precision that is in use
        local build=("$release/bin/python" -m edgecount.unit.engine_keeper)
        for shipped in apple apple-boxes; do
            [ "$shipped" = "$model" ] || "${build[@]}" "$shipped" ''
        done
        "${build[@]}" "$model" "$precision"
    fi
    # The camera and GPS may not be plugged in yet, and are no reason to refuse the software.
    local check=(doctor --model "$model" --surveys "$state/surveys")
    $cpu || [ -z "$precision" ] || check+=(--precision "$precision")
    "${command[@]}" "${check[@]}"
}

point_current_at() {
    sync
    ln -sfn "$1" "$opt/current.new"
    mv -T "$opt/current.new" "$opt/current"
    sync
}

start_service() {
    has_service || return 0
    local unit
    for unit in "$opt"/current/edgecount*.{service,path}; do
        [ ! -f "$unit" ] || install -m 644 "$unit" /etc/systemd/system
    done
    systemctl daemon-reload
    systemctl enable --quiet edgecount
    systemctl restart edgecount  # which waits until it counts, or builds an engine to count with
}

roll_back() {
    trap - EXIT
    set +e
    if [ -d "$state/exports.before" ]; then
        rm -rf "$state/exports" && mv "$state/exports.before" "$state/exports"
    fi
    if [ -n "$previous" ]; then
        point_current_at "$previous"
        start_service
    else
        ! has_service || systemctl disable --quiet --now edgecount 2>/dev/null
        rm -f "$opt/current"
    fi
    rm -rf "$release"
    fail "the new release failed, as shown above. ${previous:+The one before it is running again.}"
}

check_machine
name_release
mkdir -p "$opt/releases"
exec 9>"$opt/lock"
flock --nonblock 9 || fail "another install is running."
previous=$(readlink "$opt/current" || true)
if [ "$previous" = "$release" ]; then
    make_folders
    ! has_service || systemctl is-active --quiet edgecount || start_service
    echo "This release is already installed."
    exit 0
fi

trap roll_back EXIT
cd /
make_environment
cp "$source"/deploy/edgecount*.{service,path} "$release"
make_folders
! has_service || systemctl stop edgecount 2>/dev/null || true  # a build needs its memory
if [ ! -d "$state/exports.before" ]; then  # else it is from an update that lost power
    rm -rf "$state/exports.copying"
    cp -a "$state/exports" "$state/exports.copying"
    mv "$state/exports.copying" "$state/exports.before"
fi
self_test
# The engineer's own `edgecount export` then builds the engine that the service runs.
if [ -z "$root" ]; then
    chown "${SUDO_USER:-root}" "$state"
    chown -R "${SUDO_USER:-root}" "$state/exports"
fi
point_current_at "$release"
ln -sfn "$opt/current/bin/edgecount" "$root/usr/local/bin/edgecount"
start_service
trap - EXIT
rm -rf "$state/exports.before"
for old in "$opt"/releases/*; do
    [ "$old" = "$release" ] || [ "$old" = "$previous" ] || rm -rf "$old"
done
echo "Installed. Set the cameras in $config, then run: sudo edgecount doctor --config $config"
