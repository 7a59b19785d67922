//! Links `kerf` at a fixed address on Linux.
//!
//! Otherwise the loader patches some twenty thousand pointers at each start, which takes a quarter
//! of the time of a search for an id.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
