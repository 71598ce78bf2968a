//! The dynamic loader's own file: which one applies, and what is compiled into it.

use super::Object;
use crate::helper::binary::tag;
use crate::helper::discover::release::strings_from;
use crate::text::os_string;
use cudalink_build::Version;
use std::path::PathBuf;

/// The program's interpreter. For a library, the one that a program on its platform would have.
pub fn of(object: &Object) -> Option<PathBuf> {
    if let Some(path) = object.interpreter().filter(|_| object.is_executable()) {
        return Some(path.into());
    }
    let elf = object.elf()?;
    if elf.strings(tag::NEEDED).any(|name| name == b"libc.so" || name.starts_with(b"libc.musl-")) {
        return Some(format!("/lib/ld-musl-{}.so.1", elf.arch().name()).into());
    }
    let path = match (elf.machine, elf.word) {
        (62, 8) => "/lib64/ld-linux-x86-64.so.2",
        (183, _) => "/lib/ld-linux-aarch64.so.1",
        (21, _) => "/lib64/ld64.so.2",
        (40, _) => "/lib/ld-linux-armhf.so.3",
        (243, _) => "/lib/ld-linux-riscv64-lp64d.so.1",
        _ => "/lib/ld-linux.so.2",
    };
    Some(path.into())
}

#[derive(Debug, Default)]
pub struct Builtins {
    pub default_dirs: Vec<PathBuf>,
    /// The value of `$LIB`.
    pub lib: Option<String>,
    pub cache: Option<PathBuf>,
    pub glibc: Option<Version>,
}

pub fn builtins(loader: &Object) -> Builtins {
    let data = loader.binary.read_only_data();
    let strings = || data.iter().flat_map(|data| data.split(|byte| *byte == 0));
    let is_path =
        |text: &&[u8]| text.len() > 3 && text[0] == b'/' && text.iter().all(u8::is_ascii_graphic);
    let is_library_dir = |text: &&[u8]| {
        is_path(text) && text.ends_with(b"/") && memchr::memmem::find(text, b"/lib").is_some()
    };
    let dirs: Vec<&[u8]> =
        strings().skip_while(|text| !is_library_dir(text)).take_while(is_library_dir).collect();
    let lib = dirs
        .first()
        .and_then(|dir| std::str::from_utf8(dir).ok())
        .and_then(|dir| Some(dir[dir.rfind("/lib")? + 1..].trim_end_matches('/')));
    let release = |data: &&[u8]| {
        let at = memchr::memmem::find(data, b"release version ")? + "release version ".len();
        strings_from(&data[at..], b"2.", memchr::memmem::find).next().and_then(Version::leading)
    };
    Builtins {
        default_dirs: dirs.iter().map(|dir| os_string(&dir[..dir.len() - 1]).into()).collect(),
        lib: lib.map(str::to_owned),
        cache: strings()
            .filter(is_path)
            .find(|text| text.ends_with(b"/ld.so.cache"))
            .map(|path| os_string(path).into()),
        glibc: data.iter().find_map(release),
    }
}
