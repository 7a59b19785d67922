# shellcheck shell=bash
# Finds the tools that the scripts need: on PATH if they are there, else installed under .tools.
# Sourcing this moves to the root of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
root=$PWD
tools=$root/.tools
conda=$tools/conda

say() { printf '%s\n' "$*" >&2; }
die() { say "error: $*"; exit 1; }
have() { command -v "$1" >/dev/null; }

# Prints the calling script's opening comment.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$root/scripts/$(basename "$0")"; }
bad_usage() { say "error: $*"; usage >&2; exit 2; }

# lock FD [nowait]: locks the file that is open on FD until it is closed. macOS has no flock(1).
lock() {
  perl -MFcntl=:flock -e 'open(F, ">&=", $ARGV[0]) && flock(F, LOCK_EX | ($ARGV[1] ? LOCK_NB : 0)) or exit 1' "$@"
}

# fingerprint PATH...: one line that changes when any file under these paths does.
fingerprint() { find "$@" -type f -exec cksum {} + | LC_ALL=C sort | cksum; }

# is_current STAMP FINGERPRINT
is_current() { [[ -f $1 && $(<"$1") == "$2" ]]; }

new_token() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }

install_conda_tools() {
  [[ ! -x $conda/bin/node ]] || return 0
  say "Installing Rust for WASM and Node into .tools/conda"
  micromamba create -q -y -p "$conda" -c conda-forge rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0 nodejs=24 >&2
}

has_conda_tools() { [[ -x $conda/bin/node ]] || have micromamba; }

node_is_recent() {
  have node && node -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(a > 22 || (a === 22 && b >= 19) ? 0 : 1)'
}

# use_npm_packages FOLDER: installs what its package-lock.json lists.
use_npm_packages() (
  cd "$1" || exit
  wanted=$(fingerprint package-lock.json)
  if is_current node_modules/.stamp "$wanted"; then return; fi
  say "Installing npm packages"
  npm ci --no-audit --no-fund --loglevel=error >&2
  echo "$wanted" >node_modules/.stamp
)

# use_python_packages VENV LIST: installs the packages of the file LIST.
use_python_packages() {
  local wanted stamp
  wanted=$(cksum <"$2")
  stamp=$1/$(basename "$2" .txt).stamp
  if is_current "$stamp" "$wanted"; then return; fi
  say "Installing $(xargs <"$2") into ${1#"$root"/}"
  [[ -x $1/bin/pip ]] || python3 -m venv "$1" || die "install Python 3.11 or later, with venv"
  "$1/bin/pip" install --quiet --disable-pip-version-check --requirement "$2" >&2
  echo "$wanted" >"$stamp"
}

# Puts a recent Node and the packages of package.json on PATH.
use_node() {
  if ! node_is_recent; then
    has_conda_tools || die "install Node 22.19 or later, or micromamba"
    install_conda_tools
    # Links, because conda's bin folder would bring its cargo onto PATH too.
    if [[ ! -x $tools/node/npm ]]; then
      mkdir -p "$tools/node"
      ln -sf ../conda/bin/node ../conda/bin/npm "$tools/node/"
    fi
    PATH=$tools/node:$PATH
  fi
  use_npm_packages .
  PATH=$root/node_modules/.bin:$PATH
  export WRANGLER_SEND_METRICS=false WRANGLER_HIDE_BANNER=true WRANGLER_NO_SKILLS_UPDATE_PROMPTS=true
  # Without these the emulator calls home, and traces every request.
  export CLOUDFLARE_CF_FETCH_ENABLED=false X_LOCAL_OBSERVABILITY=false X_LOCAL_EXPLORER=false
}

need_cargo() { have cargo || die "install Rust 1.92 or later: https://rustup.rs"; }

# with_wasm_rust COMMAND...: runs it with a Rust that targets WASM. That may not be the native
# compiler, so it has a target folder of its own.
with_wasm_rust() {
  need_cargo
  local path=$PATH
  if [[ ! -d $(rustc --target wasm32-unknown-unknown --print target-libdir) ]]; then
    if has_conda_tools; then
      install_conda_tools
      path=$conda/bin:$PATH
    else
      rustup target add wasm32-unknown-unknown || die "install Rust's wasm32-unknown-unknown target, or micromamba"
    fi
  fi
  PATH=$path CARGO_TARGET_DIR=$root/target/wasm "$@"
}

# use_cargo_tool PROGRAM CRATE VERSION: puts exactly that version on PATH.
use_cargo_tool() {
  if have "$1" && [[ $("$1" --version) == *"$3" ]]; then return; fi
  PATH=$tools/cargo/bin:$PATH
  if have "$1" && [[ $("$1" --version) == *"$3" ]]; then return; fi
  say "Installing $1 $3 into .tools/cargo, which takes a few minutes"
  cargo install --quiet --locked --debug --root "$tools/cargo" --bin "$1" --version "$3" "$2"
}

# install_debian_package NAME: only where that needs nobody's password, as in a container.
install_debian_package() {
  if [[ $EUID != 0 ]] || ! have apt-get; then die "install $1"; fi
  say "Installing Debian's $1"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$1" >/dev/null
}

# Exports KERF_MINIO, the path of a MinIO server.
use_minio() {
  if [[ -n ${KERF_MINIO:-} ]]; then return; fi
  export KERF_MINIO=$tools/minio/bin/minio
  if [[ -x $KERF_MINIO ]]; then return; fi
  have micromamba || die "install micromamba, or set KERF_MINIO to the path of a MinIO server"
  say "Installing MinIO into .tools/minio"
  micromamba create -q -y -p "$tools/minio" -c conda-forge 'minio-server>=2025.01.20' >&2
}

# Exports KERF_BROWSER, the path of a Chromium or Chrome.
use_browser() {
  local name
  for name in "${KERF_BROWSER:-chromium}" chromium-browser google-chrome \
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
    if have "$name"; then break; fi
  done
  if ! have "$name"; then
    install_debian_package chromium
    name=chromium
  fi
  KERF_BROWSER=$(command -v "$name")
  export KERF_BROWSER
}
