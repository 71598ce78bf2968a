//! The `driver` and `rpath` settings.

use crate::util::error::Result;
use crate::util::text::choose;

/// How the driver library, `libcuda`, is linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Driver {
    /// Like any library: the program does not start on a machine without a driver.
    #[default]
    Linked,
    /// Opened at the first call. Without a driver, calls return a CUDA error.
    Lazy,
}

impl Driver {
    pub(super) const NAMED: [(&str, Self); 2] = [("lazy", Self::Lazy), ("linked", Self::Linked)];

    /// Reads `linked` or `lazy`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        choose("driver mode", text, &Self::NAMED)
    }
}

/// How the built file finds its libraries.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rpath {
    /// Through an rpath with the absolute directories where the libraries are at build time. This
    /// is the default, except in cross builds. By default, a package that has dependents also names
    /// by absolute path the libraries that the loader would not find.
    Absolute,
    /// Through the system's own search, as distribution packages do.
    None,
    /// By the absolute path of each library, in place of its soname. Unlike an rpath, this also
    /// takes effect in dependent crates that have no build script.
    Pinned,
    /// Through an rpath relative to a Python extension, which points into NVIDIA's wheels in the
    /// same site-packages.
    Wheel,
    /// Through these entries, such as `$ORIGIN/../lib`.
    List(Vec<String>),
}

impl Rpath {
    pub(super) const NAMED: [(&str, Self); 4] = [
        ("absolute", Self::Absolute),
        ("none", Self::None),
        ("pinned", Self::Pinned),
        ("wheel", Self::Wheel),
    ];

    /// Reads a mode's name, or entries separated by colons.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        if text.contains(['/', '$']) {
            return Ok(Self::List(text.trim().split(':').map(str::to_owned).collect()));
        }

        choose("rpath mode", text, &Self::NAMED)
    }
}
