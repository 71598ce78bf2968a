//! A program or library file, with the facts about it that a loader goes by.

use super::{Name, symbols, versions};
use crate::helper::binary::{Binary, Elf, Pe, Segment, c_string, slice, tag};
use crate::text::os_string;
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::ffi::OsString;

/// Tells files apart, whatever their names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FileId(pub u64, pub u64);

#[derive(Debug)]
pub struct Object {
    pub binary: Binary,
    pub id: FileId,
    /// Whether it is setuid or setgid.
    pub is_privileged: bool,
    pub soname: Option<OsString>,
    pub(super) hash_table: OnceCell<symbols::HashTable>,
    pub(super) version_names: OnceCell<Vec<versions::VersionName>>,
    answers: RefCell<FxHashMap<String, Option<String>>>,
}

const FLAG_NO_DEFAULT_DIRS: u64 = 0x800;
const FLAG_NO_DLOPEN: u64 = 0x40;
const FLAG_PIE: u64 = 0x800_0000;

impl Object {
    pub fn new(binary: Binary, id: FileId) -> Self {
        let soname = binary.elf().and_then(|elf| elf.strings(tag::SONAME).last()).map(os_string);
        Self {
            binary,
            id,
            is_privileged: false,
            soname,
            hash_table: OnceCell::new(),
            version_names: OnceCell::new(),
            answers: RefCell::default(),
        }
    }

    pub fn elf(&self) -> Option<&Elf> {
        self.binary.elf()
    }

    pub fn pe(&self) -> Option<&Pe> {
        match &self.binary {
            Binary::Pe(pe) => Some(pe),
            Binary::Elf(_) => None,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        self.binary.bytes()
    }

    pub fn interpreter(&self) -> Option<OsString> {
        let elf = self.elf()?;
        c_string(elf.content(elf.segment(Segment::INTERP)?), 0).map(os_string)
    }

    fn has_flag(&self, flag: u64) -> bool {
        self.elf().and_then(|elf| elf.value(tag::FLAGS_1)).is_some_and(|flags| flags & flag != 0)
    }

    pub fn skips_default_dirs(&self) -> bool {
        self.has_flag(FLAG_NO_DEFAULT_DIRS)
    }

    pub fn refuses_dlopen(&self) -> bool {
        self.has_flag(FLAG_NO_DLOPEN)
    }

    /// Whether its header says that it can only be a program.
    pub fn is_marked_executable(&self) -> bool {
        self.elf().is_some_and(|elf| elf.file_type == 2) || self.has_flag(FLAG_PIE)
    }

    /// Older linkers leave a position-independent program unmarked, and libc has an interpreter too.
    pub fn is_executable(&self) -> bool {
        match self.pe() {
            Some(pe) => !pe.is_dll,
            None => {
                self.is_marked_executable()
                    || (self.soname.is_none() && self.interpreter().is_some())
            }
        }
    }

    /// Whether it is a program or a library, rather than an object file, a cubin or debug data.
    pub fn is_loadable(&self) -> bool {
        const CUDA: u64 = 190;
        let Some(elf) = self.elf() else { return true };
        let has_code =
            elf.segments.iter().any(|s| s.kind == Segment::LOAD && s.flags & 1 != 0 && s.size > 0);
        elf.machine != CUDA
            && (elf.file_type == 2 && has_code || elf.file_type == 3 && !elf.dynamic.is_empty())
    }

    /// Whether its section headers lie past its end. The loader does not mind, but a download broke off.
    pub fn is_cut_short(&self) -> bool {
        let end = |elf: &Elf| {
            let field = |at, width| elf.number(at, width);
            let (table, count) =
                (field(24 + 2 * elf.word, elf.word)?, field(36 + 3 * elf.word, 2)?);
            (count > 0).then(|| table.saturating_add(count * (16 + 6 * elf.word)))
        };
        self.elf().and_then(end).is_some_and(|end| !self.binary.bytes().reaches(0, end))
    }

    pub fn is_static(&self) -> bool {
        self.elf().is_some() && self.is_executable() && self.interpreter().is_none()
    }

    pub fn runpath(&self) -> Option<&[u8]> {
        self.elf()?.strings(tag::RUNPATH).last()
    }

    /// A `DT_RUNPATH` cancels it.
    pub fn rpath(&self) -> Option<&[u8]> {
        self.elf()?.strings(tag::RPATH).last().filter(|_| self.runpath().is_none())
    }

    /// The entries of whichever search path it has.
    pub fn search_path(&self) -> impl Iterator<Item = &[u8]> {
        let list = self.runpath().or(self.rpath()).filter(|list| !list.is_empty());
        list.into_iter().flat_map(|list| list.split(|byte| *byte == b':'))
    }

    /// Whether `text` is among its string constants.
    pub fn mentions(&self, text: &str) -> bool {
        let has_it = |data: &&[u8]| memchr::memmem::find(data, text.as_bytes()).is_some();
        self.remember(&format!("mentions {text}"), || {
            self.binary.read_only_data().iter().any(has_it).then(String::new)
        })
        .is_some()
    }

    /// Answers a question about its content once, however many artifacts load it.
    pub fn remember(
        &self,
        question: &str,
        answer: impl FnOnce() -> Option<String>,
    ) -> Option<String> {
        let known = self.answers.borrow().get(question).cloned();
        known.unwrap_or_else(|| {
            let answer = answer();
            self.answers.borrow_mut().entry(question.to_owned()).or_insert(answer).clone()
        })
    }

    /// The start of a function's machine code.
    pub fn code_of(&self, function: &str, most: u64) -> Option<&[u8]> {
        let (elf, symbol) =
            (self.elf()?, self.find_export(Name::new(function.as_bytes()), |_, _| true)?);
        slice(&elf.bytes, elf.offset_of(symbol.value)?, symbol.size.min(most))
    }
}
