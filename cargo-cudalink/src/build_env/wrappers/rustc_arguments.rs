//! Reads from rustc's arguments what is being compiled. See
//! <https://doc.rust-lang.org/rustc/command-line-arguments.html>.

use crate::helper::util::files;
use crate::project::cargo::build_outputs::without_search_kind;
use anyhow::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The options whose values are needed here.
const OPTIONS: [&str; 9] = [
    "-C",
    "-L",
    "--codegen",
    "--crate-name",
    "--crate-type",
    "--emit",
    "--out-dir",
    "--print",
    "--target",
];

/// The crate types that rustc runs the linker for.
const LINKED_TYPES: [&str; 4] = ["bin", "cdylib", "dylib", "proc-macro"];

/// One run of rustc or rustdoc.
#[derive(Debug, Default)]
pub struct Compilation {
    /// Each of the [`OPTIONS`] that is given, with its value.
    options: Vec<(&'static str, String)>,
    pub is_test: bool,
    /// Whether the source is in a directory named `examples`.
    pub is_example: bool,
}

impl Compilation {
    /// Reads the arguments, and those in any file that they name with `@`.
    pub fn parse(arguments: &[OsString]) -> Result<Self> {
        let mut words = Vec::new();
        for argument in arguments.iter().map(|argument| argument.to_string_lossy()) {
            match argument.strip_prefix('@') {
                Some(path) => {
                    words.extend(files::read_text(path.as_ref())?.lines().map(String::from))
                }
                None => words.push(argument.into_owned()),
            }
        }

        let mut compilation = Self::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            compilation.is_test |= word == "--test";
            compilation.is_example |= is_source_of_example(&word);
            let Some(option) = OPTIONS.into_iter().find(|option| word.starts_with(option)) else {
                continue;
            };
            let value = match &word[option.len()..] {
                "" => words.next().unwrap_or_default(),
                attached => attached.strip_prefix('=').unwrap_or(attached).to_owned(),
            };
            compilation.options.push((if option == "--codegen" { "-C" } else { option }, value));
        }
        Ok(compilation)
    }

    fn values(&self, option: &str) -> impl DoubleEndedIterator<Item = &str> {
        let given = self.options.iter().filter(move |(name, _)| *name == option);
        given.map(|(_, value)| value.as_str())
    }

    /// Returns the value of an option such as `-C linker`. The last one counts.
    pub fn codegen_option(&self, name: &str) -> Option<&str> {
        self.values("-C").rev().find_map(|option| option.strip_prefix(name)?.strip_prefix('='))
    }

    /// Returns the name of the crate, which is empty if none is compiled.
    pub fn crate_name(&self) -> &str {
        self.values("--crate-name").next().unwrap_or_default()
    }

    /// Returns the platform that is named, if one is.
    pub fn target(&self) -> Option<&str> {
        self.values("--target").next_back()
    }

    /// Lists the directories in which the linker is to look for native libraries.
    pub fn link_dirs(&self) -> impl Iterator<Item = &Path> {
        let native = self.values("-L").filter(|value| !value.starts_with("dependency="));
        native.map(|value| Path::new(without_search_kind(value)))
    }

    /// Whether a crate is compiled. Cargo also runs rustc to ask it questions.
    pub fn has_output(&self) -> bool {
        self.values("--out-dir").next().is_some() && self.values("--print").next().is_none()
    }

    fn has_type(&self, crate_type: &str) -> bool {
        self.values("--crate-type").flat_map(|list| list.split(',')).any(|name| name == crate_type)
    }

    /// Whether the result is a program. A test without a harness has no crate type.
    fn is_program(&self) -> bool {
        self.is_test || self.has_type("bin") || self.values("--crate-type").next().is_none()
    }

    /// Whether rustc runs the linker.
    pub fn links(&self) -> bool {
        self.values("--emit").any(|list| list.contains("link"))
            && (self.is_program() || LINKED_TYPES.iter().any(|name| self.has_type(name)))
    }

    /// Whether the crate is a build script. Cargo names a user's program in `CARGO_BIN_NAME`.
    pub fn is_build_script(&self) -> bool {
        self.crate_name().starts_with("build_script_")
            && self.has_type("bin")
            && std::env::var_os("CARGO_BIN_NAME").is_none()
    }

    /// Whether the crate runs only during the build.
    pub fn is_build_tool(&self) -> bool {
        self.is_build_script() || self.has_type("proc-macro")
    }

    /// Returns the path of the program or the shared library that rustc writes.
    pub fn linked_file(&self) -> PathBuf {
        if self.is_program() { self.output("", "") } else { self.output("lib", ".so") }
    }

    /// Returns the path of the file in which rustc lists what the crate depends on.
    pub fn dep_info_file(&self) -> PathBuf {
        self.output("", ".d")
    }

    fn output(&self, prefix: &str, extension: &str) -> PathBuf {
        let name = self.crate_name();
        let hash = self.codegen_option("extra-filename").unwrap_or_default();
        let dir = Path::new(self.values("--out-dir").next().unwrap_or_default());
        dir.join(format!("{prefix}{name}{hash}{extension}"))
    }
}

/// Whether an argument is a path such as `examples/a.rs` or `app/examples/a/main.rs`.
fn is_source_of_example(argument: &str) -> bool {
    let mut dirs = Path::new(argument).ancestors().skip(1).take(2);
    argument.ends_with(".rs")
        && !argument.ends_with("src/main.rs")
        && dirs.any(|dir| dir.ends_with("examples"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Compilation {
        Compilation::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn only_programs_and_shared_libraries_are_linked() {
        let common = "rustc --crate-name app --out-dir /o -C extra-filename=-1";
        for (rest, file) in [
            ("--crate-type bin --emit=dep-info,link", Some("/o/app-1")),
            ("--test --emit=dep-info,link", Some("/o/app-1")),
            ("--crate-type rlib --crate-type=cdylib --emit link", Some("/o/libapp-1.so")),
            ("--crate-type lib --emit=dep-info,metadata,link", None),
            ("--crate-type bin --emit=dep-info,metadata", None),
        ] {
            let compilation = parse(&format!("{common} {rest}"));
            assert_eq!(
                compilation.links().then(|| compilation.linked_file()),
                file.map(PathBuf::from)
            );
        }
    }

    #[test]
    fn the_last_linker_counts_however_it_is_spelt() {
        let compilation =
            parse("rustc -C linker=a -Clinker=b --codegen=linker=c -C linker-flavor=d");
        assert_eq!(compilation.codegen_option("linker"), Some("c"));
    }
}
