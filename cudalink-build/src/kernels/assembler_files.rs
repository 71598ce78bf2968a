//! Finds the files that a source has the assembler read, through [`.incbin`] or `.include` in an
//! `asm` statement. The preprocessor knows nothing of them, yet they end up in the object.
//!
//! [`.incbin`]: https://sourceware.org/binutils/docs/as/Incbin.html

use memchr::memmem;
use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

/// How many bytes after a directive may hold its file's name.
const LONGEST_OPERAND: usize = 4096;

/// The files that the assembler reads for one source.
#[derive(Debug, Default, PartialEq)]
pub struct AssemblerFiles {
    /// Each file that a directive may mean, in any of the directories that are searched.
    pub paths: BTreeSet<PathBuf>,
    /// Whether the file of some `.incbin` is unknown, as when an assembler macro names it.
    pub is_incomplete: bool,
}

impl AssemblerFiles {
    /// Adds the files that `text` names, which is preprocessed C++ or assembly. A relative name is
    /// looked for in `search_dirs`.
    pub fn add_from(&mut self, text: &[u8], search_dirs: &[PathBuf]) {
        for name in operands(text, ".incbin") {
            let paths = files_named(name.as_deref(), search_dirs);
            self.is_incomplete |= paths.is_empty();
            self.paths.extend(paths);
        }

        // Without a file that exists, this is other code, such as a call of `set.include(x)`.
        for name in operands(text, ".include") {
            for path in files_named(name.as_deref(), search_dirs) {
                if self.paths.insert(path.clone()) {
                    match fs::read(&path) {
                        Ok(assembly) => self.add_from(&assembly, search_dirs),
                        Err(_) => self.is_incomplete = true,
                    }
                }
            }
        }
    }
}

fn files_named(name: Option<&str>, search_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let Some(name) = name else { return Vec::new() };
    search_dirs.iter().map(|dir| dir.join(name)).filter(|path| path.is_file()).collect()
}

/// Yields the quoted name after each occurrence of `directive`, or `None` where there is none.
fn operands<'t>(text: &'t [u8], directive: &'t str) -> impl Iterator<Item = Option<String>> + 't {
    memmem::find_iter(text, directive).map(move |start| {
        let rest = &text[start + directive.len()..];
        quoted_name(&String::from_utf8_lossy(&rest[..rest.len().min(LONGEST_OPERAND)]))
    })
}

/// Reads the name that `operand` starts with. In assembly or a raw string it is ` "a.bin"`. In an
/// ordinary string its quotes are escaped, and a macro may have split it: ` \"" "a.bin" "\"`.
fn quoted_name(operand: &str) -> Option<String> {
    let operand = operand.trim_start_matches("\\t").trim_start();
    let line = operand.lines().next()?;

    match line.split("\\\"").collect::<Vec<&str>>()[..] {
        [before, inside, _, ..] if join_literals(before).trim().is_empty() => {
            Some(join_literals(inside))
        }
        _ => Some(line.strip_prefix('"')?.split_once('"')?.0.to_owned()),
    }
}

/// Joins adjacent string literals. `text` starts inside a literal, so every second stretch between
/// quotes is the gap before the next one.
fn join_literals(text: &str) -> String {
    text.split('"').step_by(2).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found_in(text: &str) -> (Vec<String>, bool) {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("a.bin"), "").unwrap();
        fs::write(dir.path().join("more.s"), ".incbin \"a.bin\"\n.include \"more.s\"").unwrap();

        let mut files = AssemblerFiles::default();
        files.add_from(text.as_bytes(), &[dir.path().to_owned()]);
        let names = files.paths.iter().map(|path| path.file_name().unwrap().display().to_string());
        (names.collect(), files.is_incomplete)
    }

    #[test]
    fn each_way_to_write_a_name_is_read() {
        for text in [
            r#"asm(".incbin \"a.bin\"\n");"#,
            r#"asm(".incbin\t\"a.bin\", 2, 4");"#,
            r#"asm(".incbin \"" "a" ".bin" "\"\n");"#,
            r#"asm(".incbin " "\"a.bin\"");"#,
            r#"asm(R"(.incbin "a.bin")");"#,
        ] {
            assert_eq!(found_in(text), (vec!["a.bin".to_owned()], false), "{text}");
        }
    }

    #[test]
    fn included_assembly_is_followed() {
        assert_eq!(found_in(r#"asm(".include \"more.s\"");"#).0, ["a.bin", "more.s"]);
    }

    #[test]
    fn only_an_incbin_that_cannot_be_read_leaves_doubt() {
        assert_eq!(found_in(r#"asm(".macro m f\n.incbin \"\\f\"\n.endm");"#), (vec![], true));
        assert_eq!(found_in(r#"set.include("a.bin"); a.includes(b);"#), (vec![], false));
    }
}
