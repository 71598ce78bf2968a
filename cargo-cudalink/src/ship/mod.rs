//! Changing what was built so that it runs: `fix` here, `bundle` elsewhere.

pub mod bundle;
mod edit;
pub mod fix;
mod licences;
mod output_dir;
mod patchelf;
mod resolve;
