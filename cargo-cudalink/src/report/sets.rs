//! The output of `list` and `uninstall`. A *set* is a group of CUDA packages that `install` put
//! into one directory of `CUDALINK_HOME`.

use crate::helper::store::lock::PackageSource;
use crate::helper::util::text::printable;
use crate::provision::sets::{Inventory, Set};
use crate::report::terminal::{BOLD, DIM, YELLOW, styled};
use crate::util::text::count;
use indicatif::DecimalBytes;

/// Describes every installed set, with their number and total size, and then each compiler.
pub fn human(inventory: &Inventory) -> String {
    let mut out = describe_sets(inventory);
    for compiler in &inventory.compilers {
        let path = compiler.path.to_string_lossy();
        out += &format!("compiler in {}, {}\n", printable(&path), DecimalBytes(compiler.bytes));
    }
    out
}

fn describe_sets(inventory: &Inventory) -> String {
    if inventory.sets.is_empty() {
        return "No set is installed.\n".to_owned();
    }

    let sets: String = inventory.sets.iter().map(describe_set).collect();
    let bytes = inventory.sets.iter().map(|set| set.bytes).sum();
    format!("{sets}{}, {}\n", count(inventory.sets.len(), "set"), DecimalBytes(bytes))
}

/// Says where a set is, what it has, and what uses it.
fn describe_set(set: &Set) -> String {
    let mut out = format!("{} ({})\n", styled(BOLD, &set.name), printable(&summary(set)));
    out += &format!("  in {}\n", printable(&set.path.to_string_lossy()));
    match &set.problem {
        Some(problem) => out += &format!("  {}\n", styled(YELLOW, problem)),
        None => out += &format!("  has {}\n", printable(&set.names.join(", "))),
    }

    for user in &set.users {
        out += &format!("  used by {}\n", printable(&user.to_string_lossy()));
    }
    for other_use in &set.other_uses {
        out += &format!("  {}\n", printable(other_use));
    }
    if set.is_unused() {
        out += &format!("  {}\n", styled(DIM, "unused: no known project uses it"));
    }
    out
}

/// Sums up a set in a phrase such as "CUDA 13.0 from wheels, 12.34 MB".
pub fn summary(set: &Set) -> String {
    let source = match set.source {
        PackageSource::Wheels => "wheels",
        PackageSource::Conda => "conda-forge",
    };
    let size = DecimalBytes(set.bytes);

    match &set.cuda {
        Some(cuda) => format!("CUDA {cuda} from {source}, {size}"),
        None => format!("from {source}, {size}"),
    }
}
