//! `skipped-constructors`.

use crate::audit::{Case, Code, Finding, Level, is_vendors};

pub fn check(case: &Case<'_>) -> Vec<Finding> {
    let elf = case.process.root().elf().filter(|_| !is_vendors(&case.subject.path));
    // Old toolchains run the list themselves, and start it with a word of all ones.
    let is_skipped = elf
        .and_then(|elf| elf.section(b".ctors"))
        .is_some_and(|list| !list.is_empty() && !list.starts_with(&[0xff; 4]));
    let name = case.process.name_of(0);
    let finding = || {
        case.finding(
            Code::SkippedConstructors,
            0,
            &name,
            format!("{name} has constructors in `.ctors`, which nothing runs"),
        )
    };
    Vec::from_iter(is_skipped.then(|| finding().level(Level::Warning)))
}
