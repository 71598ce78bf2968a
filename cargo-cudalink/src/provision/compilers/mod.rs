//! C and C++ compilers from conda-forge, for a build that this machine's own cannot serve.
//!
//! A [`CompilerRequest`] names a release of gcc, and the glibc whose headers and libraries come with
//! it. [`find_or_install`] turns it into an [`InstalledCompiler`] in `CUDALINK_HOME/compilers`.
//! [`lock`] records its packages in `cudalink.lock`.

mod install;
mod installed;
mod request;

pub use install::{find_or_install, lock};
pub use installed::InstalledCompiler;
pub use request::{CompilerRequest, is_glibc_too_new};
