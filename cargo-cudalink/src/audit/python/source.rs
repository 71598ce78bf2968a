//! The names and strings in the code of one Python file, and the libraries that they refer to.

use super::statements::Statement;
use crate::helper::catalog::without_so_version;
use crate::helper::util::files::name_of;
use std::collections::BTreeSet;
use std::path::Path;

/// The functions that load a shared library: those of ctypes, cffi, cuda-pathfinder and PyTorch.
pub const LOADING_CALLS: [&str; 7] =
    ["CDLL", "PyDLL", "WinDLL", "LoadLibrary", "dlopen", "load_nvidia_dynamic_lib", "load_library"];

/// What the code of a Python file mentions. Its comments and docstrings are left out.
#[derive(Debug, Default)]
pub struct Mentions {
    /// Each part of each dotted name.
    names: BTreeSet<String>,
    /// The contents of the string literals.
    strings: BTreeSet<String>,
}

impl Mentions {
    /// Adds the names and strings of some code.
    pub fn add(&mut self, statements: &[Statement<'_>]) {
        for statement in statements {
            let names = statement.words().flat_map(|word| word.split('.'));
            self.names.extend(names.map(str::to_owned));
            self.strings.extend(statement.texts().map(str::to_owned));
        }
    }

    /// Adds the strings of a JSON file, which may list the libraries to load.
    pub fn add_json(&mut self, json: &str) {
        self.strings.extend(json.split('"').skip(1).step_by(2).map(str::to_owned));
    }

    /// Whether the code has one of these names.
    pub fn has_any_name(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.names.contains(*name))
    }

    /// Whether `name` is a whole string, or one component of a path in a string.
    pub fn has_file_name(&self, name: &str) -> bool {
        self.strings.iter().any(|string| string.split(['/', '\\']).any(|part| part == name))
    }

    /// Whether a string refers to the library with this file name. `libfoo.so.1` may be written as
    /// `foo`, as `libfoo`, or with any ending or pattern after that, as in `lib/libfoo.so.*`.
    pub fn has_library(&self, file_name: &str) -> bool {
        let stem = without_so_version(file_name).trim_end_matches(".so");
        let link_name = stem.strip_prefix("lib").unwrap_or(stem);

        self.strings.contains(link_name)
            || self.strings.iter().any(|string| has_whole_name(string, stem))
    }
}

/// Whether `name` is in `text`, and is not part of a longer name there.
fn has_whole_name(text: &str, name: &str) -> bool {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(name).any(|(start, _)| {
        !text[..start].ends_with(is_in_name) && !text[start + name.len()..].starts_with(is_in_name)
    })
}

/// Returns the name by which Python imports a source file or an extension module.
pub fn module_name(path: &Path) -> String {
    name_of(path).split('.').next().unwrap_or_default().to_owned()
}

/// Whether any of `words` occurs in `text`, even as a part of a longer word.
pub fn contains_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::python::statements;

    #[test]
    fn only_a_string_in_the_code_refers_to_a_library() {
        let has_it = |source| {
            let mut mentions = Mentions::default();
            mentions.add(&statements::split(source));
            mentions.has_library("libnvrtc.so.12")
        };

        for source in ["f('nvrtc')", "f('lib/libnvrtc.so*')", "f(f'libnvrtc.so.{major}')"] {
            assert!(has_it(source), "{source}");
        }
        for source in ["'libnvrtc.so.12'", "f() # libnvrtc.so.12", "f('libnvrtc_x.so')", "nvrtc"] {
            assert!(!has_it(source), "{source}");
        }
    }
}
