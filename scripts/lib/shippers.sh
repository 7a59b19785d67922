# shellcheck shell=bash
# Installs the real clients that tests/shippers runs. Needs Debian or one of its relatives, for the syslog daemons.

# shellcheck source=scripts/lib/tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

# unpack_debian_packages FOLDER NAME...: with the dependencies that this system lacks. Installing
# them would start daemons, and rsyslog and syslog-ng exclude each other.
unpack_debian_packages() {
  local folder=$1 missing archive
  shift
  if is_current "$folder/.stamp" "$*"; then return; fi
  have apt-get || die "the tests of $1 need apt-get"
  say "Unpacking Debian's $* into ${folder#"$root"/}"
  if [[ $EUID == 0 ]]; then apt-get update -qq; fi
  missing=$(apt-get install --simulate --no-install-recommends "$@" | awk '$1 == "Inst" { print $2 }')
  rm -rf "$folder"
  mkdir -p "$folder/archives"
  # shellcheck disable=SC2086
  (cd "$folder/archives" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$@" $missing)
  for archive in "$folder"/archives/*.deb; do dpkg -x "$archive" "$folder"; done
  rm -r "$folder/archives"
  echo "$*" >"$folder/.stamp"
}

# Exports KERF_SHIPPERS, the folder that holds `python`, `rsyslog` and `syslog-ng`. Call use_node first.
use_shippers() {
  export KERF_SHIPPERS=$tools/shippers
  use_python_packages "$KERF_SHIPPERS/python" tests/shippers/requirements.txt
  use_npm_packages tests/shippers
  unpack_debian_packages "$KERF_SHIPPERS/rsyslog" rsyslog rsyslog-elasticsearch
  unpack_debian_packages "$KERF_SHIPPERS/syslog-ng" syslog-ng-core syslog-ng-mod-http syslog-ng-scl
}
