//! The public methods that act. They stand above the modules that they join.

use crate::config::Config;
use crate::emit;
use crate::error::Error;
use crate::host::Host;
use crate::probe::Probe;

impl Config {
    /// Searches, and returns what was chosen. It prints and writes nothing.
    ///
    /// Absent CUDA is an error here even if `optional` is set; see [`Error::is_not_found`].
    pub fn probe(&self) -> Result<Probe, Error> {
        Probe::search(self, Host::of_build_script().into())
    }

    /// Searches, and tells cargo how to link and when to search again.
    pub fn emit(&self) -> Result<(), Error> {
        emit::configured(self, Host::of_build_script().into())
    }
}

impl Probe {
    /// Tells cargo to link this choice, to set the search path, and when to search again.
    pub fn emit(&self) -> Result<(), Error> {
        emit::chosen(self)
    }
}
