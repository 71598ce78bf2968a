//! Makes the link fail if the crates of one program chose different releases of CUDA.
//!
//! Build scripts cannot compare their choices, because cargo lets a script see only the direct
//! dependencies that have a `links` key. But every crate's objects meet in the final link.
//!
//! So each crate defines one symbol for each thing that it chose, in a [COMDAT group] that is named
//! after the choice. Of the groups with one name, the linker keeps one. If the names differ, it
//! keeps both, and reports the symbol as a duplicate. The symbol's name is the error message, and
//! the names of the objects say what each crate chose.
//!
//! [COMDAT group]: https://sourceware.org/binutils/docs/as/Section.html

use super::stub::NO_EXECUTABLE_STACK;
use crate::catalog::Role;
use crate::discover::Selection;
use crate::util::version::Version;

const ADVICE: &str = "set CUDALINK_CUDA_VERSION or CUDALINK_ROOT so that all choose alike";

/// One thing that every crate of a program must choose alike.
#[derive(Debug)]
pub struct Choice {
    /// What was chosen, such as `CUDA major` or `cudnn release`.
    subject: String,
    version: Version,
}

/// Lists the choices in a selection. The driver is none, because it belongs to the machine.
pub fn choices(selection: &Selection) -> Vec<Choice> {
    let mut choices = Vec::new();
    if let Some(cuda) = selection.cuda
        && !selection.libraries.is_empty()
    {
        choices.push(Choice { subject: "CUDA major".to_owned(), version: cuda.truncated(1) });

        // An add-on such as cuDNN works with every minor release of the toolkit.
        let has_toolkit_library = selection.found().any(|found| found.spec.role == Role::Toolkit);
        if has_toolkit_library && cuda.minor().is_some() {
            choices.push(Choice { subject: "CUDA release".to_owned(), version: cuda.truncated(2) });
        }
    }

    for found in selection.found().filter(|found| found.spec.role == Role::AddOn) {
        if let Some(version) = found.version.filter(|version| version.minor().is_some()) {
            let subject = format!("{} release", found.spec.name);
            choices.push(Choice { subject, version: version.truncated(2) });
        }
    }
    choices
}

/// The name for the source of [`assembly`]. Linkers print the object's name in their error.
pub fn file_name(package: &str, choices: &[Choice]) -> String {
    let mut name = format!("{package}-chose");
    for Choice { subject, version } in choices {
        name += &format!("-{}-{version}", subject.replace(' ', "-"));
    }
    name + ".s"
}

/// The assembly that records `choices`. Its sections are not loaded, because mold would drop unused
/// sections of the other kind before it looks for duplicates.
pub fn assembly(choices: &[Choice]) -> String {
    let mut source = String::from(NO_EXECUTABLE_STACK);
    for Choice { subject, version } in choices {
        let group = format!("cudalink.{}.{version}", subject.replace([' ', '-'], "_"));
        let symbol = format!("cudalink: two crates differ in their {subject} - {ADVICE}");
        source += &format!(
            r#".section .{group},"G",%progbits,{group},comdat
.globl "{symbol}"
.hidden "{symbol}"
"{symbol}": .byte 0
"#
        );
    }
    source
}
