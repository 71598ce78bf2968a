//! Reports libraries that load from a different file than the one that the build script chose. A
//! build script records the files that it chose in a *receipt*.

use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::{Finding, Level};
use crate::helper::binary::Bytes;
use crate::helper::catalog;
use crate::helper::store::receipt::ReceiptEntry;
use crate::helper::util::files;
use crate::loader::ObjectId;
use crate::util::text::display_path;
use anyhow::Result;
use std::path::Path;

pub static RULE: Rule = Rule::new(&[&NOT_AS_LINKED], check);

pub static NOT_AS_LINKED: Code = Code {
    number: 9,
    name: "not-as-linked",
    level: "warning",
    summary: "Another file loads than the one that the build chose.",
    explanation: "The receipt that `setup()` leaves names each chosen file. Another installation \
        wins at run time, or two crates of one program chose differently. On Windows, a DLL in the \
        system's directory wins over one on `PATH`, and two programs of one release may load different copies. The finding is also given for a program that \
        is built with `lazy`, and still needs one of CUDA's libraries to start.",
    fix: "Keep the default `rpath`, or set `CUDALINK_ROOT` under `[env]` in `.cargo/config.toml` \
        so that every crate chooses alike.",
};

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let mut findings: Vec<Finding> = Vec::new();
    for receipt in case.subject.receipts() {
        for entry in receipt.libraries.iter().filter(|entry| !entry.statically) {
            let Some(chosen) = &entry.path else { continue };
            let Some(id) = other_copy(case, entry, chosen) else { continue };

            let (chosen, loaded) = (display_path(chosen), case.display_path(id));
            let message =
                format!("{} was built against {chosen}, but {loaded} loads", receipt.package);
            let finding = case.finding(&NOT_AS_LINKED, id, message).level(Level::Warning);

            // Several crates may have chosen the same library, which is reported once.
            if !findings.iter().any(|earlier| earlier.name == finding.name) {
                findings.push(finding);
            }
        }
    }
    Ok(findings)
}

/// Finds a loaded copy of a receipt's library that is not the `chosen` file.
fn other_copy(case: &Case<'_>, entry: &ReceiptEntry, chosen: &Path) -> Option<ObjectId> {
    let is_windows = case.process.root().pe().is_some();
    let stem = if is_windows { catalog::by_name(&entry.name)?.dll_stem() } else { &entry.name };

    case.with_stem(stem).find(|id| {
        // The rule in `system_dlls` reports a copy that comes with Windows.
        let comes_with_windows = is_windows && case.is_from_system(*id);
        !comes_with_windows && !is_as_chosen(case, *id, chosen)
    })
}

/// Whether a loaded library is the `chosen` file. An identical copy is accepted too, if it is found
/// through `$ORIGIN` or in a sysroot, where the original is not available.
fn is_as_chosen(case: &Case<'_>, id: ObjectId, chosen: &Path) -> bool {
    let loaded = &case.process.objects[id];
    if case.process.files().real(&loaded.path) == files::real(chosen) {
        return true;
    }

    // If the chosen file cannot be read, the loaded file is treated as different.
    let is_deployed = case.process.files().sysroot().is_some() || case.is_found_by_origin(id);
    is_deployed && Bytes::open(chosen).is_ok_and(|bytes| *bytes == *loaded.object.bytes())
}
