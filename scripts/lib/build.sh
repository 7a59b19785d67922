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

# Rust's default for x86-64 has no AVX2, nor even an instruction to count bits. RUSTFLAGS overrides this.
build_native() {
  need_cargo
  local flags=() linking=()
  if [[ $(rustc --print cfg -Ctarget-cpu=native | grep -cE '"(avx2|bmi2|fma|lzcnt|movbe)"') == 5 ]]; then
    flags=(--config 'build.rustflags=["-Ctarget-cpu=x86-64-v3"]')
  fi
  flags+=(--profile "$profile" --target-dir target)
  # Loading the system's libraries takes a sixth of a short search.
  if [[ $(rustc --print host-tuple) == *-linux-gnu && -f $(cc -print-file-name=libc.a) ]]; then
    linking=(-Ctarget-feature=+crt-static -Crelocation-model=static)
  fi
  cargo rustc "${flags[@]}" -p kerf --bin kerf -- ${linking[@]+"${linking[@]}"}
  cargo build "${flags[@]}" -p kerf-loggen
}

engine_sources=(Cargo.* .cargo crates/{catalog,engine,intake,query,segment}/{Cargo.toml,src} scripts/lib)

use_wasm_tools() {
  need_cargo
  use_node
  use_cargo_tool worker-build worker-build 0.8.7
  use_cargo_tool wasm-bindgen wasm-bindgen-cli 0.2.132
}

# The engine for the browser, and its bindings, in build/browser.
build_browser() {
  local out=$root/build/browser wanted own=$profile
  [[ $profile != release ]] || own=browser
  wanted="$own $(fingerprint "${engine_sources[@]}" crates/browser)"
  if is_current "$out.stamp" "$wanted" && [[ -f $out/kerf.js ]]; then return; fi
  rm -f "$out.stamp"
  use_wasm_tools
  with_wasm_rust env -u RUSTFLAGS cargo build --profile "$own" --target wasm32-unknown-unknown -p kerf-browser-module
  wasm-bindgen --target web --omit-default-module-path --out-dir "$out" --out-name kerf \
    "target/wasm/wasm32-unknown-unknown/$own/kerf_browser_module.wasm"
  if [[ $own == browser ]]; then
    # In order of their names, like functions are within gzip's reach of each other. Inlining would make them unlike.
    # The first kilobyte of memory is the far end of the stack, so small additions may become offsets of loads.
    wasm-opt --enable-simd --reorder-functions-by-name -Os --skip-pass=inlining-optimizing --skip-pass=reorder-functions \
      --low-memory-unused --strip-debug "$out/kerf_bg.wasm" -o "$out/kerf_bg.wasm"
  fi
  echo "$wanted" >"$out.stamp"
}

build_www() {
  use_node
  build_browser
  local wanted
  wanted=$(fingerprint www/src www/*.* package-lock.json build/browser.stamp)
  if is_current build/www.stamp "$wanted" && [[ -f www/dist/kerf.js ]]; then return; fi
  rm -f build/www.stamp
  vite build --config www/vite.config.js
  tsc --project www/tsconfig.types.json
  cp LICENSE-* www/dist
  echo "$wanted" >build/www.stamp
}

# build_wasm NAME [WORKER-BUILD OPTION]...: builds crates/edge into build/NAME.
build_wasm() {
  local out=$root/build/$1 wanted
  shift
  wanted="$* $(fingerprint "${engine_sources[@]}" crates/{edge,shippers} www/content-security-policy.txt)"
  if is_current "$out.stamp" "$wanted" && [[ -f $out/index.js ]]; then return; fi
  rm -f "$out.stamp"
  use_wasm_tools
  # Naming the tools keeps worker-build from downloading its own. RUN_TO_COMPLETION lets a request
  # whose client has gone away finish, and so free its memory and remove what it staged.
  # RUSTFLAGS would replace the SIMD flag of .cargo/config.toml.
  with_wasm_rust env -u RUSTFLAGS WASM_BINDGEN_BIN=wasm-bindgen ESBUILD_BIN=esbuild WASM_OPT_BIN=wasm-opt \
    NO_MINIFY=1 RUN_TO_COMPLETION=1 worker-build --out-dir "$out" "$@"
  echo "$wanted" >"$out.stamp"
}

build_edge() {
  if [[ $profile == release ]]; then
    build_wasm worker --release crates/edge
  else
    build_wasm worker --profile "$profile" --no-opt crates/edge
  fi
}

# Puts the app beside the Worker, as data modules. wrangler would take a .js or a .wasm for code.
add_app() {
  local file out=build/worker/app
  if is_current "$out/stamp" "$(<build/www.stamp)"; then return; fi
  rm -rf "$out"
  mkdir -p "$out"
  for file in www/dist/*.{html,js,css,svg,wasm}; do cp "$file" "$out/${file##*/}.bin"; done
  cp build/www.stamp "$out/stamp"
}

# side_by_side STEP...: linking with LTO uses one core, and takes most of each step's time.
side_by_side() {
  local step pid pids=() status=0
  for step; do
    "$step" &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid" || status=$?; done
  return "$status"
}

# build_worker [STEP]...: the Worker with the app in it, and these steps meanwhile.
build_worker() {
  # First, so that two steps do not install the same tool.
  use_wasm_tools
  with_wasm_rust true
  side_by_side build_www build_edge "$@"
  add_app
}

build_all() {
  build_worker build_native
}
