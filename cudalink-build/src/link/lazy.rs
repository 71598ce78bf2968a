//! Opens libraries with `dlopen` in place of linking them, so that a program can start without them.
//!
//! Each function of a [`LazyLibrary`] becomes a *trampoline*: a few instructions that jump to the
//! real function. At the first call, `lazy/resolve.c` opens the library and looks the function up.
//! Later calls use the stored address.
//!
//! The built file describes all this in strings, which the audit reads: see [`LIBRARY_MARK`] and
//! [`FUNCTION_MARK`]. Each string is in the section of what it describes. So when the linker drops
//! an unused function or library, it drops the string too.

use super::compiler::Compiler;
use super::{driver_functions, marks, stub};
use crate::catalog::{CUDART, DRIVER, LibrarySpec};
use crate::discover::DriverSource;
use crate::util::error::Result;
use crate::util::platform::{Arch, Os, Platform};
use crate::util::text::c_string_literal;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// The text before the description of a lazy library. A name and a fallback path follow for each of
/// its [`Opening::files`]. Each ends in a NUL, and an empty name ends the list.
pub const LIBRARY_MARK: &str = "cudalink: opens at the first call ";
/// Like [`LIBRARY_MARK`], for files that are opened before `main`.
pub const AT_START_MARK: &str = "cudalink: opens at the start ";
/// The text before a library's name, a space, and the name of a function that the file calls.
pub const FUNCTION_MARK: &str = "cudalink: calls ";
/// The `feature` of a lazy library's entry in `.note.dlopen`.
pub const NOTE_FEATURE: &str = "cudalink-lazy";

/// A library that is opened at the first call to it.
#[derive(Debug, PartialEq)]
pub struct LazyLibrary {
    pub spec: &'static LibrarySpec,
    pub opening: Opening,
    pub functions: Vec<String>,
}

/// The files that are opened together.
#[derive(Debug, PartialEq)]
pub struct Opening {
    /// The companions that the library could not find by itself, and last the library.
    pub files: Vec<OpenedFile>,
}

/// One file of an [`Opening`].
#[derive(Debug, PartialEq)]
pub struct OpenedFile {
    /// The name that the loader searches for.
    pub name: String,
    /// The file to open if that search fails. This serves programs that have no rpath.
    pub fallback: Option<PathBuf>,
}

/// Whether other files of the process may call a built file's trampolines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Visibility {
    /// They may. Linkers refuse a program whose hidden function a shared library calls too. They
    /// export only the functions that such a library names.
    Default,
    /// They may not. This is for shared libraries that rustc does not link, which would otherwise
    /// export every trampoline.
    Hidden,
}

/// Whether `lazy/` has the trampolines' assembly for `target`.
pub fn is_supported(target: &Platform) -> bool {
    target.os == Os::Linux && matches!(target.arch, Arch::X86_64 | Arch::Aarch64)
}

impl LazyLibrary {
    /// Describes one of the driver's libraries, whose functions `source` lists.
    pub fn for_driver(spec: &'static LibrarySpec, source: &DriverSource) -> Result<Self> {
        let name = spec.driver_file_name(/* is_dll */ false);
        let opening = Opening { files: vec![OpenedFile { name, fallback: None }] };
        Ok(Self { spec, opening, functions: driver_functions::read(spec, source)? })
    }

    /// The name of the library's own file, such as `libcublas.so.13`.
    pub fn file_name(&self) -> &str {
        self.opening.files.last().map_or("", |file| &file.name)
    }

    /// The name of the variable that describes the library to `lazy/resolve.c`.
    fn symbol(&self) -> String {
        format!("cudalink_lazy_{}", self.file_name().replace(['-', '.', '+'], "_"))
    }

    /// The C definition of that variable.
    fn definition(&self) -> String {
        let kind = if *self.spec == DRIVER {
            "DRIVER"
        } else if *self.spec == CUDART {
            "RUNTIME"
        } else {
            "OTHER"
        };
        format!("LIBRARY({}, {kind}, {})\n", self.symbol(), self.opening.as_c_text(LIBRARY_MARK))
    }

    /// The assembly for one function: its code and its *slot*. The slot holds the real function's
    /// address, which is 0 until the first call, then the library, and then the function's name.
    fn trampoline(&self, name: &str, visibility: Visibility) -> String {
        let hidden = match visibility {
            Visibility::Hidden => format!(".hidden {name}"),
            Visibility::Default => String::new(),
        };
        let (symbol, file_name) = (self.symbol(), self.file_name());
        format!(
            r#"
.section .text.{name},"ax",%progbits
.weak {name}
{hidden}
.type {name},%function
.balign 4
{name}: trampoline .L{name}
.section .data.{name},"aw",%progbits
.balign 8
.L{name}: .quad 0, {symbol}
.asciz "{FUNCTION_MARK}{file_name} {name}"
"#
        )
    }
}

impl Opening {
    /// A C string that lists the files after `mark`.
    fn as_c_text(&self, mark: &str) -> String {
        let mut bytes = format!("{mark}\0").into_bytes();
        for OpenedFile { name, fallback } in &self.files {
            let fallback = fallback.as_deref().unwrap_or(Path::new(""));
            bytes.extend([name.as_bytes(), b"\0"].concat());
            bytes.extend([fallback.as_os_str().as_encoded_bytes(), b"\0"].concat());
        }
        c_string_literal(&bytes)
    }

    /// Compiles, from the C file `source`, an object that opens the files before `main`. A file that
    /// is not there is passed over.
    pub fn object_for_start(&self, compiler: &Compiler, source: &Path) -> Result<PathBuf> {
        let names: Vec<&str> = self.files.iter().map(|file| file.name.as_str()).collect();
        let text = format!(
            "#define FILES {}\n#define NOTE {}\n{}{}",
            self.as_c_text(AT_START_MARK),
            c_string_literal(marks::note_for_lazy(&names).as_bytes()),
            include_str!("lazy/open.c"),
            include_str!("lazy/at_start.c"),
        );
        compiler.object(source, &text)
    }
}

/// Compiles the trampolines of `libraries`, and the code that resolves them, into objects in `dir`.
/// The symbols are weak, because several crates of one program may each define them.
pub fn objects(
    compiler: &Compiler,
    dir: &Path,
    libraries: &[&LazyLibrary],
    visibility: Visibility,
) -> Result<Vec<PathBuf>> {
    let mut assembly = String::from(match compiler.target.arch {
        Arch::X86_64 => include_str!("lazy/x86_64.s"),
        _ => include_str!("lazy/aarch64.s"),
    });
    let mut resolver = [include_str!("lazy/open.c"), include_str!("lazy/resolve.c")].concat();

    // As in a link, the first library that has a function provides it.
    let mut defined = HashSet::new();
    for library in libraries {
        resolver += &library.definition();
        for name in library.functions.iter().filter(|name| defined.insert(*name)) {
            assembly += &library.trampoline(name, visibility);
        }
    }

    let names: Vec<&str> = libraries.iter().map(|library| library.file_name()).collect();
    assembly += &marks::note_for_lazy(&names);
    assembly += stub::NO_EXECUTABLE_STACK;
    Ok(vec![
        compiler.object(&dir.join("trampolines.s"), &assembly)?,
        compiler.object(&dir.join("resolve.c"), &resolver)?,
    ])
}
