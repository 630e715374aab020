#!/usr/bin/env bash
# Installs, upgrades or removes eigendoor on Raspberry Pi OS. It never deletes the configuration, models or faces.
set -euo pipefail
umask 022

usage() {
  cat <<'TEXT'
usage: sudo ./install.sh [--yes] [--user NAME] [--board NAME] [--networks FOLDER] [setup's options...]
       sudo ./install.sh --uninstall [--yes]

  --yes             ask nothing, and accept the change to config.txt
  --user NAME       who may deploy and sync over SSH (whoever ran sudo)
  --board NAME      zero-2-w, pi-3, pi-4 or pi-5 (detected); none leaves config.txt alone
  --networks FOLDER holds the published networks' files (downloaded); none goes without them
  --uninstall       remove the program and the service; keep /etc/eigendoor and /var/lib/eigendoor

Other options, such as --source and --host, go to `eigendoord setup`.
TEXT
}

here=$(cd "$(dirname "$0")" && pwd)
opt=/opt/eigendoor
config=/etc/eigendoor/eigendoor.toml
boot=/boot/firmware/config.txt
units=/etc/systemd/system
watchdog=/etc/systemd/system.conf.d/eigendoor-watchdog.conf
begin='# >>> eigendoor' end='# <<< eigendoor'

yes='' uninstall='' board=detect networks='' user=${SUDO_USER:-} setup=()
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) usage && exit ;;
    -y | --yes) yes=1 ;;
    --uninstall) uninstall=1 ;;
    --board) board=${2:?--board needs a name} && shift ;;
    --networks) networks=${2:?--networks needs a folder} && shift ;;
    --user) user=${2:?--user needs a name} && shift ;;
    *) setup+=("$1") ;;
  esac
  shift
done

say() { printf '\n== %s\n' "$*" >&2; }
refuse() { printf 'install.sh: %s\n' "$*" >&2 && exit 2; }

install_packages() {
  say "Installing packages from apt"
  local packages=(python3-venv python3-numpy sudo)
  apt-get update -qq
  if apt-cache show python3-picamera2 >/dev/null 2>&1; then packages+=(python3-picamera2); fi
  # Ask dpkg: a 32-bit system often runs a 64-bit kernel, so uname misleads.
  if [ "$(dpkg --print-architecture)" = armhf ]; then packages+=(python3-opencv); fi
  # Upgrading only these would leave the camera stack half old and half new.
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --no-upgrade "${packages[@]}" >/dev/null
}

# On an older image, a new picamera2 meets an old libcamera. Only a whole upgrade brings them into step.
mend_camera_stack() {
  local answer=n
  [[ $(/usr/bin/python3 -I -c 'import picamera2' 2>&1) == *"undefined symbol"* ]] || return 0
  say "This system's camera libraries do not fit one another, so a Pi camera module will not work."
  if [ -z "$yes" ]; then read -r -p "Mend that with apt full-upgrade? [y/N]: " answer || answer=n; fi
  if [[ $answer == [yY]* ]]; then apt-get full-upgrade; else say "To mend it later, run: sudo apt full-upgrade"; fi
}

# The new environment is built beside the running one, which stays if anything fails.
install_program() {
  say "Installing eigendoor in $opt"
  mkdir -p $opt
  fresh=$(mktemp -d $opt/venv-XXXXXX)
  trap 'rm -rf "$fresh"' EXIT
  chmod 755 "$fresh"
  /usr/bin/python3 -m venv --system-site-packages "$fresh"
  # picamera2 is built against apt's numpy, and a newer one would break its imports.
  /usr/bin/python3 -I -c 'import numpy; print(f"numpy=={numpy.__version__}")' >"$fresh/constraints.txt"
  local pip=("$fresh/bin/pip" install --quiet --no-cache-dir --prefer-binary --constraint "$fresh/constraints.txt")
  if [ "$(dpkg --print-architecture)" = armhf ]; then
    "${pip[@]}" 'av>=15,<20' 'flatbuffers>=23' 'paho-mqtt>=2.1,<3' 'tomlkit>=0.12' 'tflite-runtime>=2.14'
    "${pip[@]}" --no-deps "$here"
  else
    "${pip[@]}" "$here"
  fi
  "$fresh/bin/python" -I -c 'import edge_app.daemon, edge_app.commands.setup, edge_app.adapters.cameras.stream'
  ln -sfn "$(basename "$fresh")" $opt/venv.new
  mv -T $opt/venv.new $opt/venv
  trap - EXIT
}

install_service() {
  say "Installing the service"
  install -D -m 644 "$here/systemd/eigendoor.sysusers" /etc/sysusers.d/eigendoor.conf
  install -D -m 644 "$here/systemd/eigendoor.tmpfiles" /etc/tmpfiles.d/eigendoor.conf
  install -D -m 644 "$here/systemd/eigendoor.service" $units/eigendoor.service
  install -D -m 755 "$here/systemd/eigendoord.sh" /usr/local/bin/eigendoord
  if [ "$(systemctl --version | awk 'NR == 1 { print $2 }')" -ge 254 ]; then
    install -D -m 644 "$here/systemd/eigendoor-back-off.conf" $units/eigendoor.service.d/back-off.conf
  fi
  systemd-sysusers eigendoor.conf
  systemd-tmpfiles --create eigendoor.conf
  systemctl daemon-reload
  if [ -n "$user" ] && [ "$user" != root ]; then
    groupadd --system --force eigendoor-sync
    usermod --append --groups eigendoor-sync "$user"
    echo "%eigendoor-sync ALL=(eigendoor) NOPASSWD: $opt/venv/bin/eigendoord exchange" |
      install -m 440 /dev/stdin /etc/sudoers.d/eigendoor
  fi
}

detected_board() {
  [ -r /proc/device-tree/model ] || return 0
  case $(tr -d '\0' </proc/device-tree/model) in
    *"Zero 2"*) echo zero-2-w ;;
    *"Pi 3"* | *"Module 3"*) echo pi-3 ;;
    *"Pi 4"* | *"Module 4"*) echo pi-4 ;;
    *"Pi 5"* | *"Module 5"*) echo pi-5 ;;
  esac
}

# Gives config.txt this fragment as our block, or none. The change is shown first, and the old file is kept.
change_boot_config() {
  local fragment=$1 wanted answer=y
  wanted=$(mktemp)
  awk -v begin="$begin" -v end="$end" '
    index($0, begin) == 1 { inside = 1; held = "" }
    inside { held = held $0 "\n" } !inside
    inside && index($0, end) == 1 { inside = 0 }
    END { if (inside) printf "%s", held }' $boot >"$wanted"
  if [ -n "$fragment" ]; then
    local skip='^$'
    # Whoever has turned detection off has named their camera's overlay, and turning it on would break that.
    if grep -q '^camera_auto_detect=0' "$wanted"; then skip='^camera_auto_detect\|official camera'; fi
    { echo "$begin" && echo '[all]' && grep -v "$skip" "$fragment" && echo "$end"; } >>"$wanted"
  fi
  if ! cmp -s $boot "$wanted"; then
    say "A change to $boot"
    diff -u --label $boot --label "$boot, changed" $boot "$wanted" >&2 || true
    if [ -z "$yes" ]; then read -r -p "Make it? [y/N]: " answer || answer=n; fi
    if [[ $answer != [yY]* ]]; then
      rm "$wanted"
      return
    fi
    cp --backup=numbered $boot $boot.before-eigendoor
    cp "$wanted" $boot.new && sync && mv $boot.new $boot && sync
    say "Changed; the old file is $boot.before-eigendoor. It takes effect at the next reboot."
  fi
  rm "$wanted"
  if [ -n "$fragment" ]; then install -D -m 644 "$here/systemd/eigendoor-watchdog.conf" $watchdog; fi
}

remove_everything() {
  systemctl disable --now --quiet eigendoor.service 2>/dev/null || true
  rm -f $units/eigendoor.service $units/eigendoor.service.d/back-off.conf $watchdog /usr/local/bin/eigendoord \
    /etc/sysusers.d/eigendoor.conf /etc/tmpfiles.d/eigendoor.conf /etc/sudoers.d/eigendoor
  rm -rf $opt
  systemctl daemon-reload
  if [ -f $boot ] && grep -q "^$begin" $boot; then change_boot_config ""; fi
  say "Removed. Your configuration is still in /etc/eigendoor, and the model and faces in /var/lib/eigendoor."
}

[ "$(id -u)" = 0 ] || refuse "this needs root; run: sudo $0"
[ -d /run/systemd/system ] || refuse "systemd is not running here; elsewhere, use: pip install ."
if [ -n "$uninstall" ]; then
  remove_everything
  exit
fi
[ -z "$user" ] || id "$user" >/dev/null 2>&1 || refuse "there is no user $user; check --user"
case $board in detect) board=$(detected_board) ;; none) board='' ;; esac
[ -z "$board" ] || [ -f "$here/firmware_config/boards/$board.txt" ] || refuse "there is no board $board; see --help"
/usr/bin/python3 -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' ||
  refuse "this needs Python 3.11 to 3.14; use Raspberry Pi OS Bookworm or Trixie"
if [ "$(dpkg --print-architecture)" = armhf ] && ! /usr/bin/python3 -V | grep -q ' 3\.11\.'; then
  refuse "no TFLite runtime is published for this 32-bit system; use 64-bit Raspberry Pi OS"
fi

install_packages
mend_camera_stack
install_program
install_service
if [ -n "$board" ] && [ -f $boot ]; then change_boot_config "$here/firmware_config/boards/$board.txt"; fi
if [ ! -f $config ] || [ ${#setup[@]} -gt 0 ]; then
  say "Setting up"
  $opt/venv/bin/eigendoord setup ${yes:+--yes} "${setup[@]}"
fi
if [ "$networks" != none ]; then
  say "Getting the verifier and liveness"
  $opt/venv/bin/eigendoord install-networks ${networks:+"$networks"} ||
    say "Going on without them. Try again with: sudo eigendoord install-networks"
fi
systemctl enable --quiet eigendoor.service
systemctl restart eigendoor.service
find $opt -maxdepth 1 -name 'venv-*' ! -name "$(readlink $opt/venv)" -exec rm -rf {} +
say "eigendoor is running. Check it with: sudo eigendoord doctor"
