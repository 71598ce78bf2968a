//! Reads which libraries a file opens through cudalink's own code, and which of their functions it
//! calls.
//!
//! With `lazy = true`, neither shows in the file's dynamic section. They are described by strings in
//! its writable data, of which the linker has kept only those that the program uses. The helper's
//! `link/lazy.rs` defines the strings.

use crate::helper::link::lazy::{
    AT_START_MARK, FUNCTION_MARK, LIBRARY_MARK, NOTE_FEATURE, OpenedFile,
};
use crate::loader::Object;
use crate::util::text::{lossy, os_string};
use goblin::elf::program_header::{PF_W, PT_LOAD};
use memchr::memmem;
use std::rc::Rc;

/// What one file opens and calls through cudalink's code.
#[derive(Debug, Default)]
pub struct LazyLoads {
    /// The names of the libraries that are opened at their first call.
    pub libraries: Vec<String>,
    /// Every file that is opened: those libraries, their companions, and the files that are opened
    /// before `main`.
    pub files: Vec<OpenedFile>,
    pub calls: Vec<LazyCall>,
}

/// A function that is looked up at its first call.
#[derive(Debug)]
pub struct LazyCall {
    pub library: String,
    pub function: String,
}

impl LazyLoads {
    /// Reads the strings of `object`, once.
    pub fn read(object: &Object) -> Rc<Self> {
        object.remember("lazy loads", || Rc::new(Self::from_strings(object)))
    }

    fn from_strings(object: &Object) -> Self {
        let mut loads = Self::default();
        let Some(elf) = object.elf() else { return loads };
        // Search the data only if a note says that there is something to find.
        if elf.notes().all(|note| memmem::find(note.desc, NOTE_FEATURE.as_bytes()).is_none()) {
            return loads;
        }

        let segments = elf.segments_with_content(PT_LOAD);
        for segment in segments.filter(|segment| segment.p_flags & PF_W != 0) {
            loads.add_from(elf.content(segment));
        }
        loads
    }

    /// Adds what the strings in `data` describe.
    fn add_from(&mut self, data: &[u8]) {
        for rest in after_each(data, LIBRARY_MARK) {
            let files = listed_files(rest);
            self.libraries.extend(files.last().map(|library| library.name.clone()));
            self.files.extend(files);
        }
        for rest in after_each(data, AT_START_MARK) {
            self.files.extend(listed_files(rest));
        }
        for rest in after_each(data, FUNCTION_MARK) {
            if let Some(text) = texts(rest).next().map(lossy)
                && let Some((library, function)) = text.split_once(' ')
            {
                let (library, function) = (library.to_owned(), function.to_owned());
                self.calls.push(LazyCall { library, function });
            }
        }
    }

    /// Whether the file names a library by a path of the machine that built it.
    pub fn has_fallbacks(&self) -> bool {
        self.files.iter().any(|file| file.fallback.is_some())
    }

    /// Whether the file calls a function of this name.
    pub fn calls_function(&self, name: &str) -> bool {
        self.calls.iter().any(|call| call.function == name)
    }
}

/// Removes the fallback paths from the bytes of a built file. Each list is written again without
/// them, and padded with zeros.
pub fn remove_fallbacks(file: &mut [u8]) {
    for mark in [LIBRARY_MARK, AT_START_MARK] {
        for start in memmem::find_iter(file, mark).collect::<Vec<_>>() {
            let rest = &mut file[start + mark.len()..];
            let (mut list, mut old_length) = (vec![0], 1);
            for OpenedFile { name, fallback } in listed_files(rest) {
                list.extend([name.as_bytes(), b"\0\0"].concat());
                old_length += name.len() + fallback.unwrap_or_default().as_os_str().len() + 2;
            }

            list.resize(old_length, 0);
            if let Some(old_list) = rest.get_mut(..old_length) {
                old_list.copy_from_slice(&list);
            }
        }
    }
}

/// Yields the bytes that follow each occurrence of `mark`.
fn after_each<'d>(data: &'d [u8], mark: &'static str) -> impl Iterator<Item = &'d [u8]> {
    memmem::find_iter(data, mark).map(move |start| &data[start + mark.len()..])
}

/// Splits bytes into C strings.
fn texts(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0)
}

/// Reads the names and fallback paths that follow a mark.
fn listed_files(after_mark: &[u8]) -> Vec<OpenedFile> {
    // The first text is the empty rest of the mark's own string.
    let mut texts = texts(after_mark).skip(1);
    let mut files = Vec::new();
    while let Some(name) = texts.next().filter(|name| !name.is_empty()) {
        let fallback = texts.next().filter(|path| !path.is_empty());
        files.push(OpenedFile {
            name: lossy(name),
            fallback: fallback.map(|path| os_string(path).into()),
        });
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strings_are_read_wherever_they_lie_and_may_be_cut_off() {
        let data = format!(
            "x{LIBRARY_MARK}\0liba.so.1\0/opt/liba.so.1\0libb.so.2\0\0\0junk{FUNCTION_MARK}libb.so.2 \
             bInit\0{AT_START_MARK}\0libc.so.3"
        );
        let mut loads = LazyLoads::default();
        loads.add_from(data.as_bytes());

        assert_eq!(loads.libraries, ["libb.so.2"]);
        let files: Vec<_> =
            loads.files.iter().map(|file| (&*file.name, file.fallback.is_some())).collect();
        assert_eq!(files, [("liba.so.1", true), ("libb.so.2", false), ("libc.so.3", false)]);
        assert!(loads.calls_function("bInit") && !loads.calls_function("b"));

        let mut edited = data.into_bytes();
        remove_fallbacks(&mut edited);
        let mut unpinned = LazyLoads::default();
        unpinned.add_from(&edited);
        assert!(loads.has_fallbacks() && !unpinned.has_fallbacks());
        assert_eq!((unpinned.files.len(), unpinned.calls.len()), (3, 1));
    }
}
