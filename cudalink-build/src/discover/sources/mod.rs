//! The steps of the search, most deliberate first.

mod conda;
pub mod installed;
mod pkg_config;
mod project;
mod python;
mod root;
mod system;

pub use project::project_environments;
pub use root::{deciding, reopen};

use super::{Installation, Source};
use crate::error::Result;
use crate::host::Host;
use Source::{Conda, Installed, System, Wheel};

#[derive(Debug)]
pub struct Step {
    gives: &'static [Source],
    /// Its second argument collects warnings.
    pub find: fn(&Host, &mut Vec<String>) -> Result<Vec<Installation>>,
}

impl Step {
    pub fn may_give(&self, kind: Source) -> bool {
        self.gives.iter().any(|given| kind.includes(*given))
    }
}

static ROOTS: [Step; 1] = [Step { gives: &[Conda, Wheel, System, Installed], find: root::listed }];

static CONDA_BUILD: [Step; 1] =
    [Step { gives: &[Conda, Wheel], find: |host, _| conda::package_build(host) }];

static USUAL: [Step; 9] = [
    Step { gives: &[Wheel], find: |host, _| Ok(python::active(host)) },
    Step { gives: &[Conda, Wheel], find: |host, _| Ok(conda::active(host)) },
    Step { gives: &[Conda, Wheel], find: |host, _| Ok(project::local(host)) },
    Step { gives: &[System], find: |host, _| Ok(system::from_variables(host)) },
    Step { gives: &[System], find: |host, _| Ok(system::nvcc_on_path(host)) },
    Step { gives: &[System], find: |host, _| Ok(pkg_config::described(host)) },
    Step { gives: &[System], find: |host, _| Ok(system::usual_places(host)) },
    Step { gives: &[Wheel], find: |host, _| Ok(python::on_path(host)) },
    Step { gives: &[Installed], find: installed::newest_first },
];

/// The steps that apply, and why if they are not the usual ones.
pub fn steps(host: &Host) -> (&'static [Step], Option<String>) {
    if host.setting("CUDALINK_ROOT").is_some() {
        (&ROOTS, Some("CUDALINK_ROOT is set".to_owned()))
    } else if host.var("CONDA_BUILD").is_some_and(|value| value == "1") {
        (&CONDA_BUILD, Some("a conda package build may use only its host environment".to_owned()))
    } else {
        (&USUAL, None)
    }
}

fn activated(mut installations: Vec<Installation>) -> Vec<Installation> {
    installations.iter_mut().for_each(|installation| installation.is_active = true);
    installations
}
