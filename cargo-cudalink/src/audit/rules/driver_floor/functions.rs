//! Checks that a driver has the functions that an artifact links or looks up.

use super::{DRIVER_TOO_OLD, needs_driver};
use crate::audit::case::Case;
use crate::audit::contents::driver_functions;
use crate::audit::finding::{Finding, Level};
use crate::helper::catalog::{self, DRIVER, releases};
use crate::loader::ObjectId;
use crate::util::text::{lossy, some_of};
use std::collections::BTreeSet;

/// Driver functions that are too new for the driver.
#[derive(Debug)]
struct AbsentFunctions {
    /// The names of the newest few functions, formatted for a message.
    list: String,
    /// The oldest driver that has all of the functions.
    oldest_driver: u32,
}

/// Reports functions that an object imports from `libcuda`, and that the driver lacks.
pub fn check_linked_functions(case: &Case<'_>, id: ObjectId, driver: u32) -> Option<Finding> {
    let loaded = &case.process.objects[id];
    let needed = loaded.object.binary.needed();
    if !needed.iter().any(|name| catalog::identify(name) == Some(&DRIVER)) {
        return None;
    }

    let imports = loaded.object.imported_names().into_iter().map(lossy).collect();
    let AbsentFunctions { list, oldest_driver } = absent_functions(imports, driver)?;
    let name = case.process.name_of(id);
    let message = format!("{name} links {list}, which {}", needs_driver(oldest_driver, driver));
    let finding = case.finding(&DRIVER_TOO_OLD, id, message).help(
        "set `driver = \"lazy\"` and call it only where the driver has it, or update the driver",
    ).help_unless_rust(case.subject, "update the driver");

    if loaded.object.binds_at_start() {
        return Some(finding.level(case.severity(loaded.group)));
    }
    Some(finding.level(Level::Warning).note("it fails only if it makes that call"))
}

/// Reports functions that the driver lacks, and that a client crate such as cudarc looks up all
/// together at its first call.
pub fn check_looked_up_functions(case: &Case<'_>, driver: u32) -> Option<Finding> {
    let lookup = case.clients().driver_lookup(case.process.root())?;

    // Drop the functions that are newer than the CUDA release that the client crate was built for.
    // Their names must come from other code in the file.
    let mut names = lookup.names;
    if let Some(cuda) = lookup.cuda {
        names.retain(|name| driver_functions::first_release(name) <= Some(cuda));
    }

    let AbsentFunctions { list, oldest_driver } = absent_functions(names, driver)?;
    let message = format!(
        "{} looks up {list} at its first call, which {}",
        lookup.package_name,
        needs_driver(oldest_driver, driver)
    );
    Some(case.finding(&DRIVER_TOO_OLD, ObjectId::ROOT, message).help(lookup.help))
}

/// Picks the driver functions among `names` that are newer than `driver`, if there are any.
fn absent_functions(names: Vec<String>, driver: u32) -> Option<AbsentFunctions> {
    let mut by_oldest_driver = BTreeSet::new();
    for name in names {
        let Some(release) = driver_functions::first_release(&name) else { continue };
        let oldest_driver = releases::oldest_driver_for_release(release);
        if oldest_driver > driver {
            by_oldest_driver.insert((oldest_driver, name));
        }
    }

    let (oldest_driver, _) = by_oldest_driver.last()?;
    let newest_first = by_oldest_driver.iter().rev().map(|(_, name)| name);
    Some(AbsentFunctions { list: some_of(newest_first, 3), oldest_driver: *oldest_driver })
}
