//! libstdc++'s two `std::string` ABIs, as they show in symbol names.

use crate::helper::binary::c_string;
use crate::loader::Object;
use crate::text::lossy;
use memchr::memmem::Finder;
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Abi {
    Cxx11,
    PreCxx11,
}

impl Abi {
    pub fn name(self) -> &'static str {
        if self == Self::Cxx11 { "cxx11" } else { "pre-cxx11" }
    }

    /// The compiler flag that selects it.
    pub fn flag(self) -> &'static str {
        if self == Self::Cxx11 {
            "-D_GLIBCXX_USE_CXX11_ABI=1"
        } else {
            "-D_GLIBCXX_USE_CXX11_ABI=0"
        }
    }
}

const MAX_NAME: usize = 16 << 10;

pub fn demangle(name: &[u8]) -> String {
    let parsed = (name.starts_with(b"_Z") && name.len() < MAX_NAME)
        .then(|| cpp_demangle::Symbol::new(name).ok())
        .flatten();
    parsed.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| lossy(name))
}

/// The ABI that a demangled name shows, if it involves a string or a list.
pub fn abi_of(demangled: &str) -> Option<Abi> {
    let has = |names: &[&str]| names.iter().any(|name| demangled.contains(name));
    let has_plain_string = demangled.match_indices("std::string").any(|(at, name)| {
        !demangled[at + name.len()..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
    });
    if has(&["std::__cxx11::basic_string<", "std::__cxx11::list<", "[abi:cxx11]"]) {
        Some(Abi::Cxx11)
    } else {
        (has_plain_string || has(&["std::basic_string<", "std::list<"])).then_some(Abi::PreCxx11)
    }
}

/// A demangled name with the difference between the ABIs taken out.
pub fn without_abi(demangled: &str) -> String {
    let compact = demangled.replace("__cxx11::", "").replace("[abi:cxx11]", "").replace(' ', "");
    compact.replace(
        "std::basic_string<char,std::char_traits<char>,std::allocator<char>>",
        "std::string",
    )
}

/// The distinct symbols of each ABI.
#[derive(Debug, Default)]
pub struct Census<'a> {
    pub new: FxHashSet<&'a [u8]>,
    pub old: FxHashSet<&'a [u8]>,
    /// Those that show the new ABI only by a tag, as functions that return a string do.
    pub tagged: FxHashSet<&'a [u8]>,
}

impl<'a> Census<'a> {
    /// Counts in these top-level namespaces, or in all if none is given. It uses the full symbol
    /// table where there is one. Demangling is slow, so only names that may be old are demangled.
    pub fn add(&mut self, object: &'a Object, namespaces: &[String]) {
        let Some(elf) = object.elf() else { return };
        let mangle = |namespace: &str| {
            namespace
                .split("::")
                .map(str::trim)
                .filter(|part| !part.is_empty())
                .map(|part| format!("{}{part}", part.len()))
                .collect::<String>()
        };
        let prefixes: Vec<String> =
            namespaces.iter().flat_map(|list| list.split(',')).map(mangle).collect();
        let new = ["7__cxx1112basic_string", "7__cxx114list"].map(Finder::new);
        let tag = Finder::new("B5cxx11");
        let maybe_old = ["Ss", "SbI", "St4listI"].map(Finder::new);
        let mut count = |strings: &'a [u8], index: u64| {
            let head = strings.get(index as usize..).and_then(|text| text.strip_prefix(b"_Z"))?;
            let scope = &head[head.iter().take(6).position(|byte| !b"NKVRO".contains(byte))?..];
            let is_nested = head.len() > scope.len();
            (prefixes.is_empty()
                || is_nested && prefixes.iter().any(|prefix| scope.starts_with(prefix.as_bytes())))
            .then_some(())?;
            let name = c_string(strings, index)?;
            // A compiler's clones, such as `.cold` parts, are the same symbol.
            let name = &name[..memchr::memchr2(b'@', b'.', name).unwrap_or(name.len())];
            if new.iter().any(|finder| finder.find(name).is_some()) {
                self.new.insert(name);
            } else if tag.find(name).is_some() {
                self.tagged.insert(name);
            } else if maybe_old.iter().any(|finder| finder.find(name).is_some())
                && abi_of(&demangle(name)) == Some(Abi::PreCxx11)
            {
                self.old.insert(name);
            }
            Some(())
        };
        match elf.full_symbol_table() {
            Some((table, strings)) => {
                let names = table
                    .chunks_exact(elf.symbol_size() as usize)
                    .filter_map(|entry| elf.number_in(entry, 0, 4));
                names.for_each(|name| _ = count(strings, name));
            }
            None => {
                let strings = elf.bytes.get(elf.string_table.0 as usize..).unwrap_or_default();
                (1..elf.symbol_count())
                    .map_while(|index| elf.symbol(index))
                    .for_each(|symbol| _ = count(strings, symbol.name));
            }
        }
    }
}
