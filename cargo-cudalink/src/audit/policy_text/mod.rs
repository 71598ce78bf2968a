//! Reading a policy from what users type: the values of flags, and the `audit` tables of manifests.

mod manifest;
mod table;
pub mod values;

pub use manifest::with_manifest;
pub use table::AuditTable;
