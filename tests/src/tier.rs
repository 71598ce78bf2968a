//! The three tiers of tests, and what each may download.
//!
//! A tier is a test target of this package, and `portable` is a second one for the offline tier.
//! The harness checks each request for a package against the running tier, so that a test cannot
//! make its tier slower or need a network unnoticed.

use std::env;

/// The tiers, from the cheapest to the dearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// Downloads nothing.
    Offline,
    /// Downloads small wheels and crates.
    Wheels,
    /// Downloads anything. The benchmark counts as this tier.
    Heavy,
}

impl Tier {
    /// The tier of the running program. Cargo names a test program `<target>-<hash>`.
    pub fn current() -> Self {
        let program = env::current_exe().expect("the path of the test program");
        let name = program.file_name().expect("a file name").to_string_lossy();
        match name.split('-').next() {
            Some("offline" | "portable") => Self::Offline,
            Some("wheels") => Self::Wheels,
            _ => Self::Heavy,
        }
    }

    /// Fails the running test if it is in a lower tier than this one, which `package` needs.
    #[track_caller]
    pub(crate) fn require_for(self, package: &str) {
        let current = Self::current();
        assert!(
            current >= self,
            "a test of the {current:?} tier asked for {package}; \
             use a stand-in, or move the test to the {self:?} tier"
        );
    }
}
