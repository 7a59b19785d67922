# shellcheck shell=bash
# The build steps. Each returns at once if its output is up to date.

# shellcheck source=scripts/lib/tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

if [[ -n ${KERF_QUICK:-} ]]; then profile=profiling; else profile=release; fi
# Where kerf and kerf-loggen are built.
export KERF_BIN_DIR=$root/target/$profile

# exclusively COMMAND...: two scripts started together take turns to install and build.
exclusively() {
  mkdir -p build
  { lock 8; "$@"; } 8>build/.lock
}

build_native() {
  need_cargo
  cargo build --profile "$profile" --target-dir target -p kerf -p kerf-loggen
}

build_www() {
  rm -rf www/dist
  cp -R www/src www/dist
}

# build_wasm NAME [WORKER-BUILD OPTION]...: builds crates/edge into build/NAME.
build_wasm() {
  local out=$root/build/$1 wanted
  shift
  wanted="$* $(fingerprint Cargo.* .cargo crates/{catalog,edge,engine,intake,query,segment,shippers}/{Cargo.toml,src} www/src scripts/lib)"
  if is_current "$out.stamp" "$wanted" && [[ -f $out/index.js ]]; then return; fi
  rm -f "$out.stamp"
  need_cargo
  use_cargo_tool worker-build worker-build 0.8.7
  use_cargo_tool wasm-bindgen wasm-bindgen-cli 0.2.132
  # Naming the tools keeps worker-build from downloading its own. RUN_TO_COMPLETION lets a request
  # whose client has gone away finish, and so free its memory and remove what it staged.
  # RUSTFLAGS would replace the SIMD flag and the memory cap of .cargo/config.toml.
  with_wasm_rust env -u RUSTFLAGS WASM_BINDGEN_BIN=wasm-bindgen ESBUILD_BIN=esbuild WASM_OPT_BIN=wasm-opt \
    NO_MINIFY=1 RUN_TO_COMPLETION=1 worker-build --out-dir "$out" "$@"
  echo "$wanted" >"$out.stamp"
}

build_worker() {
  use_node
  build_www
  if [[ $profile == release ]]; then
    build_wasm worker --release crates/edge
  else
    build_wasm worker --profile "$profile" --no-opt crates/edge
  fi
}

build_all() {
  build_native
  build_worker
}
