//! Deciding whether a file in an audited directory is meant to be a binary, from the file's name
//! and first bytes.

use crate::helper::binary::BinaryError;
use crate::helper::catalog::{FileName, without_so_version};
use crate::helper::util::files::name_of;
use crate::loader::Files;
use crate::vfs::FileKind;
use goblin::elf::header::ELFMAG;
use std::io;
use std::path::Path;

/// The magic numbers of binaries for systems without CUDA, each with its description in a finding.
const OTHER_SYSTEMS: [(&[u8], &str); 6] = [
    (b"\xcf\xfa\xed\xfe", "a macOS binary"),
    (b"\xce\xfa\xed\xfe", "a macOS binary"),
    (b"\xca\xfe\xba\xbe", "a macOS binary"),
    (b"\0\x05\x16\x07", "a file of macOS's attributes"),
    (b"\0asm", "a WebAssembly module"),
    (b"\x01\xf7", "an AIX binary"),
];

/// The file extensions that mark a binary, even if the rest of its name is not like `libfoo.so`.
const BINARY_EXTENSIONS: [&str; 4] = ["so", "exe", "pyd", "node"];

/// How many bytes are enough to tell a file's format.
const HEAD_SIZE: usize = 64;

/// Reads the first bytes of a regular file. Returns no bytes for any other kind of file, because
/// opening a FIFO would block.
pub fn first_bytes(files: &Files, path: &Path) -> io::Result<Vec<u8>> {
    if files.status(path)?.kind == FileKind::File {
        files.content(path)?.head(HEAD_SIZE)
    } else {
        Ok(Vec::new())
    }
}

/// Describes a binary for a system without CUDA, as in "a macOS binary". Returns `None` for any
/// other file.
pub fn describe_other_system(path: &Path, magic: &[u8]) -> Option<&'static str> {
    // Data can start with any bytes, so the name must fit a program or a library too.
    let has_fitting_name =
        is_named_like_binary(path) || path.extension().is_none_or(|extension| extension == "dylib");
    if !has_fitting_name {
        return None;
    }

    let (_, description) = OTHER_SYSTEMS.iter().find(|(start, _)| magic.starts_with(start))?;
    Some(description)
}

/// Whether a file that failed to parse with the error `why` is a damaged binary, rather than a file
/// of another type. `head` is the file's first bytes.
pub fn should_be_binary(path: &Path, head: &[u8], why: &BinaryError) -> bool {
    if head.starts_with(ELFMAG) {
        return true;
    }

    // A text file named `libfoo.so` may be a linker script. With a version in its name, it is
    // damaged.
    let name = name_of(path);
    let may_be_linker_script =
        matches!(why, BinaryError::Text) && without_so_version(&name) == name;
    !may_be_linker_script && is_named_like_binary(path)
}

/// Whether a file's name is that of a shared library, a plug-in or a Windows program.
pub fn is_named_like_binary(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    FileName::parse(&name_of(path)).is_some()
        || BINARY_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Whether a file's name could be that of a Linux program. Such a name has no extension, and unlike
/// `LICENSE` and `Makefile` it starts in lower case.
pub fn is_named_like_program(path: &Path) -> bool {
    path.extension().is_none() && name_of(path).starts_with(char::is_lowercase)
}
