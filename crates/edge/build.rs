//! An isolate has 128 MB for WASM and JavaScript together. Local workerd enforces no limit, so the linker does.

const MAX_MEMORY_BYTES: u64 = 96 << 20;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family == "wasm") {
        println!("cargo::rustc-link-arg-cdylib=--max-memory={MAX_MEMORY_BYTES}");
    }
}
