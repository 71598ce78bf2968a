//! The offline tests that run on Linux, Windows and macOS.
//!
//! They need no compiler, no cargo and no right to make symlinks, and they run none of the binaries
//! that they make. The heavy tier runs them as a Windows process too, under Wine.

mod audit;
mod build_script;
mod discovery;
mod env;
#[cfg(windows)]
mod refusals;
mod set_ups;
mod sets;
mod shipping;
#[cfg(windows)]
mod windows_search;

mod prelude {
    pub use crate::set_ups::*;
    pub use cudalink_tests::handmade::*;
    pub use cudalink_tests::prelude::*;
}
