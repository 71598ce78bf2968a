//! Whether nvcc accepts the host compiler, as its own `crt/host_config.h` says.

use crate::Version;
use crate::error::{Error, Result};
use crate::host::{Host, files};
use std::path::{Path, PathBuf};

/// `banner` is what the compiler prints for `--version`.
pub fn check(host: &Host, compiler: &Path, banner: &str, header_dirs: &[PathBuf]) -> Result<()> {
    let (family, name) =
        if banner.contains("clang") { ("clang++", "__clang_major__") } else { ("g++", "__GNUC__") };
    let header =
        header_dirs.iter().find_map(|dir| files::read_text(&dir.join("crt/host_config.h")).ok());
    let Some(newest) = header.and_then(|header| newest_accepted(&header, name)) else {
        return Ok(());
    };
    let Some(own) = major_of(host, compiler).filter(|own| *own > newest) else { return Ok(()) };
    let numbered = (5..=newest).rev().map(|major| format!("{family}-{major}"));
    let fitting = numbered
        .chain([family.to_owned()])
        .filter_map(|name| host.on_path(&name))
        .find(|path| major_of(host, path).is_some_and(|major| major <= newest));
    let help = match fitting {
        Some(path) => format!("{0} is installed and fits; set CXX={0}", path.display()),
        None => {
            format!("install {family}-{newest} or older and name it in CXX, or use a newer CUDA")
        }
    };
    Err(Error::tool(format!(
        "the host compiler {} is version {own}, and this nvcc accepts {family} up to {newest}",
        compiler.display()
    ))
    .with_help(help))
}

fn major_of(host: &Host, compiler: &Path) -> Option<u32> {
    let output = host.command(compiler).arg("-dumpversion").output().ok()?;
    Version::leading(String::from_utf8_lossy(&output.stdout).trim()).map(|version| version.major())
}

/// From the test before the `#error`: `#if __GNUC__ > 15` or `#if (__clang_major__ >= 21) || ...`.
fn newest_accepted(header: &str, name: &str) -> Option<u32> {
    let lines: Vec<&str> = header.lines().filter(|line| !line.trim().is_empty()).collect();
    lines.windows(2).filter(|pair| pair[1].contains("#error")).find_map(|pair| {
        let comparison = pair[0].split_once(name)?.1.trim_start().strip_prefix('>')?;
        let limit = Version::leading(comparison.trim_start_matches(['=', ' ']))?.major();
        Some(if comparison.starts_with('=') { limit.saturating_sub(1) } else { limit })
    })
}
