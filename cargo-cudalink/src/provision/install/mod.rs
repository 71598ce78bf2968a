//! Gets a *set*, which is a directory of matching NVIDIA packages in `CUDALINK_HOME`.
//!
//! Deciding and acting are apart. `Provider` looks at the store, and gives what it sees to the
//! pure function `plan`, with the needs and the lock. That returns an `InstallPlan`: reuse a set,
//! fetch the locked packages, ask the index, or refuse. `Provider` then carries the plan out, and
//! returns an [`InstallOutcome`]. `install` goes this way, and so does [`find_or_install`] for builds.
//!
//! To make a plan, `Constraints` narrows the needs to the versions that suit the libraries and the
//! target. Each [`PackageQuery`] is for one CUDA major and one source of packages.
//! `PreferredVersions` keeps as many of a project's versions as possible.
//!
//! The rest is for the `install` command. [`InstallRequest`] combines its command line with the
//! project's needs. `EntryChange` decides which entry of the lock it is for, [`Install`] runs the
//! steps, and `locking` writes the lock.

mod command;
mod constraints;
mod entry_change;
mod for_build;
pub mod locking;
mod oldest_set;
mod outcome;
mod plan;
mod preferred;
mod preview;
mod provider;
mod query;
mod request;
mod stored_set;

pub use command::{Install, InstallOptions};
pub use for_build::{ByLock, NeedsOf, find_installed, find_or_install, select_by_lock};
pub use outcome::InstallOutcome;
pub use plan::{PlanOptions, Refusal};
pub use preview::Preview;
pub use provider::describe_download;
pub use query::PackageQuery;
pub use request::{InstallRequest, why_builds_may_differ};
