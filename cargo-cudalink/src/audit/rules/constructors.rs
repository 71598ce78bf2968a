//! Reports static constructors in the section `.ctors`, which the loader does not run.

use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::{Finding, Level};
use crate::helper::link::old_constructors;
use crate::loader::ObjectId;
use anyhow::Result;

pub static RULE: Rule = Rule::new(&[&SKIPPED_CONSTRUCTORS], check);

pub static SKIPPED_CONSTRUCTORS: Code = Code {
    number: 21,
    name: "skipped-constructors",
    level: "warning",
    summary: "Static constructors are linked in but never run.",
    explanation: "Some of NVIDIA's static archives list their constructors in `.ctors`. GNU ld \
        moves those to where the loader runs them, and lld, Rust's default linker, does not. \
        Static NVRTC then fails every compile.",
    fix: "Name the library with `static = true` in the table of a crate that calls \
        `cudalink_build::setup()`, which runs them itself, or link with `-fuse-ld=bfd`.",
};

/// The first bytes of `.ctors` in a file from an old toolchain, whose `crtbegin.o` puts them there.
/// Such a file runs the constructors from its own start-up code, so nothing is wrong with it.
const CRTBEGIN_MARKER: [u8; 4] = [0xff; 4];

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let Some(list) = case.process.root().elf().and_then(|elf| elf.section(".ctors")) else {
        return Ok(Vec::new());
    };
    if list.is_empty() || list.starts_with(&CRTBEGIN_MARKER) || case.subject.is_vendors() {
        return Ok(Vec::new());
    }
    if case.process.root().mentions(old_constructors::MARK) {
        return Ok(Vec::new());
    }

    let name = case.process.name_of(ObjectId::ROOT);
    let message = format!("{name} has constructors in `.ctors`, which nothing runs");
    let finding =
        case.finding(&SKIPPED_CONSTRUCTORS, ObjectId::ROOT, message).level(Level::Warning);
    Ok(vec![finding.help_unless_rust(case.subject, "link it with `-fuse-ld=bfd`")])
}
