//! The `cargo-cudalink` program. All of its code is in the library, where tests can reach it.

use cargo_cudalink::cli;
use std::process::ExitCode;

fn main() -> ExitCode {
    cli::main()
}
