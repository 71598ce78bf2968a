//! The variable through which a shell offers libraries to the programs that it starts.

use std::path::Path;

pub fn variable_name(is_windows: bool) -> &'static str {
    if is_windows { "PATH" } else { "LD_LIBRARY_PATH" }
}

/// Whether the user put an entry there. rustup adds the toolchain's directory for every subcommand
/// of cargo.
pub fn is_users_entry(dir: &Path) -> bool {
    dir.is_absolute() && !dir.iter().any(|part| part == "toolchains" || part == "rustlib")
}
