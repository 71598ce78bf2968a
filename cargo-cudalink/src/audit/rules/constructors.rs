//! `skipped-constructors`.

use crate::audit::{Case, Finding, Level, is_vendor_file};
use crate::loader::ObjectId;

pub fn check(case: &Case<'_>) -> Vec<Finding> {
    let root = case.process.root();
    if root.elf().is_none() || is_vendor_file(&case.subject.path) {
        return Vec::new();
    }

    // Old toolchains run the list themselves, and start it with a word of all ones.
    let is_skipped = root
        .binary
        .section(b".ctors")
        .is_some_and(|list| !list.is_empty() && !list.starts_with(&[0xff; 4]));
    let name = case.process.name_of(ObjectId::ROOT);
    let finding = || {
        case.finding(
            &super::SKIPPED_CONSTRUCTORS,
            ObjectId::ROOT,
            &name,
            format!("{name} has constructors in `.ctors`, which nothing runs"),
        )
    };
    Vec::from_iter(is_skipped.then(|| finding().level(Level::Warning)))
}
