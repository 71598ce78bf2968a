//! Programs and libraries linked by hand, with exactly the search path that a test needs.

use crate::files::make_room_for;
use crate::{Runner, Sandbox, fixture, text};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const MAIN: &str = "int main(void) { return 0; }";
pub const DEFINE_F: &str = "int f(void) { return 0; }";
pub const CALL_F: &str = "int f(void); int main(void) { return f(); }";

/// Makes the audit take a file for one that rustc built.
pub const AS_IF_RUST: &str = r#"const char *source = "/rustc/0123/library/std/src/rt.rs";"#;

pub fn rpath(list: impl AsRef<Path>) -> String {
    format!("-Wl,--disable-new-dtags,-rpath,{}", text(list.as_ref()))
}

/// A long relative entry. `fix` drops it, and so has room for a new path without patchelf.
pub fn room_for_a_search_path() -> String {
    rpath("room".repeat(60))
}

pub fn runpath(list: impl AsRef<Path>) -> String {
    format!("-Wl,--enable-new-dtags,-rpath,{}", text(list.as_ref()))
}

/// Source for a `.note.dlopen` that declares one library.
pub fn dlopen_note(name: &str, priority: &str) -> String {
    let json = format!(r#"[{{\"soname\":[\"{name}\"],\"priority\":\"{priority}\"}}]"#);
    format!(
        r#"__attribute__((used, section(".note.dlopen"), aligned(4)))
        static const struct {{ int owner_size, size, type; char owner[4], json[sizeof "{json}"]; }}
        note = {{ 4, sizeof "{json}", 0x407c0c0a, "FDO", "{json}" }};"#
    )
}

pub const PT_LOAD: u32 = 1;
pub const PT_GNU_STACK: u32 = 0x6474_e551;
// Offsets in a 64-bit program header.
pub const SEGMENT_TYPE: usize = 0;
pub const SEGMENT_ALIGNMENT: usize = 48;

/// Overwrites a field of the last program header of a type, as a careless ELF editor might.
pub fn edit_last_segment(file: &Path, segment_type: u32, field: usize, value: &[u8]) {
    const HEADER_SIZE: usize = 56;
    let mut bytes = std::fs::read(file).unwrap();
    let (start, count) = (usize::from(bytes[32]), usize::from(bytes[56]));

    let mut headers = (0..count).map(|index| start + index * HEADER_SIZE);
    let header = headers.rfind(|at| bytes[*at..].starts_with(&segment_type.to_le_bytes())).unwrap();
    bytes[header + field..][..value.len()].copy_from_slice(value);
    crate::write(file, bytes);
}

pub struct Compiler<'a> {
    sandbox: &'a Sandbox,
    program: &'a str,
}

impl Sandbox {
    pub fn cc(&self) -> Compiler<'_> {
        self.compiler("cc")
    }

    pub fn compiler<'a>(&'a self, program: &'a str) -> Compiler<'a> {
        Compiler { sandbox: self, program }
    }
}

impl Compiler<'_> {
    /// Every library among `arguments` stays a dependency.
    #[track_caller]
    pub fn program(&self, output: &str, source: &str, arguments: &[&str]) -> PathBuf {
        let extension = if self.program.ends_with("++") { "cpp" } else { "c" };
        let source = self
            .sandbox
            .write(&format!("sources/{}.{extension}", output.replace('/', "-")), source);
        let output = self.sandbox.path(output);
        make_room_for(&output);

        let mut command: Command = self.sandbox.command(self.program);
        if !self.program.contains("mingw") {
            command.arg("-Wl,--no-as-needed,--allow-shlib-undefined");
        }
        command.arg(source).args(arguments).arg("-o").arg(&output).run().ok();
        output
    }

    /// Its soname is its file name.
    #[track_caller]
    pub fn library(&self, output: &str, source: &str, arguments: &[&str]) -> PathBuf {
        let soname = format!("-Wl,-soname,{}", output.rsplit('/').next().unwrap());
        self.program(output, source, &[&["-shared", "-fPIC", &soname], arguments].concat())
    }

    /// `fixtures/calls.c`, making the calls that `macros` choose.
    #[track_caller]
    pub fn caller(&self, output: &str, macros: &str, arguments: &[&str]) -> PathBuf {
        let defines: String = macros.split(' ').map(|name| format!("#define {name}\n")).collect();
        self.program(
            output,
            &(defines + &std::fs::read_to_string(fixture("calls.c")).unwrap()),
            arguments,
        )
    }
}
