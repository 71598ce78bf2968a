//! A static `libcuda` of trampolines that open the real driver at the first call.

use super::Compiler;
use crate::error::Result;
use crate::target::{Arch, Os, Target};

use std::fmt::Write;
use std::path::{Path, PathBuf};

pub fn is_supported(target: &Target) -> bool {
    target.os == Os::Linux && matches!(target.arch, Arch::X86_64 | Arch::Aarch64)
}

/// What [`archive`] leaves in its directory. Their symbols are weak, as several crates may bring them.
pub const OBJECTS: [&str; 2] = ["trampolines.o", "resolve.o"];

/// Each function owns a slot: its address once known, followed by its name.
pub fn archive(compiler: &Compiler, dir: &Path, functions: &[String]) -> Result<PathBuf> {
    let is_x86 = compiler.target.arch == Arch::X86_64;
    let mut source =
        if is_x86 { include_str!("lazy/x86_64.s") } else { include_str!("lazy/aarch64.s") }
            .to_owned();
    for name in functions {
        // A section each lets the linker drop the unused ones.
        _ = writeln!(
            source,
            ".section .text.{name},\"ax\",%progbits\n.weak {name}\n.hidden {name}\n.type {name},%function"
        );
        _ = writeln!(source, ".balign 4\n{name}: trampoline .L{name}");
        _ = writeln!(
            source,
            ".section .data.{name},\"aw\",%progbits\n.balign 8\n.L{name}: .quad 0\n.asciz \"{name}\""
        );
    }
    let objects = [
        compiler.object(&dir.join("trampolines.s"), &source)?,
        compiler.object(&dir.join("resolve.c"), include_str!("lazy/resolve.c"))?,
    ];
    let archive = dir.join("liblazy_driver.a");
    compiler.archive(&archive, &objects)?;
    Ok(archive)
}
