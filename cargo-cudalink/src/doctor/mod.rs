//! `doctor`: what a build would see and choose. The JSON output comes from these types.

mod choice;
mod inventory;

pub use choice::{Choice, Chosen};
pub use inventory::{Installed, Library};

use crate::helper::discover::Candidates;
use crate::installed_driver::InstalledDriver;
use crate::requirements::ProjectRequirements;
use anyhow::Result;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Checkup {
    schema: u32,
    pub target: String,
    pub installations: Vec<Installed>,
    /// Why the search covered less than the usual places.
    pub restriction: Option<String>,
    pub driver: Option<Driver>,
    pub choices: Vec<Choice>,
}

#[derive(Debug, Serialize)]
pub struct Driver {
    pub path: String,
    pub version: Option<String>,
}

impl Checkup {
    /// There is one choice for each of `packages`. The installations are those that the first sees.
    pub fn of(packages: &[ProjectRequirements]) -> Result<Self> {
        let ProjectRequirements { host, needs, .. } = &packages[0];
        let mut candidates = Candidates::new(host, needs)?;
        let installations = candidates.all()?.iter().map(|it| Installed::of(host, it)).collect();

        let driver = InstalledDriver::find(host).map(|driver| Driver {
            path: driver.path.display().to_string(),
            version: driver.version.map(|version| version.to_string()),
        });
        Ok(Self {
            schema: 1,
            target: host.target.triple.clone(),
            installations,
            restriction: candidates.restriction,
            driver,
            choices: packages.iter().map(Choice::of).collect::<Result<_>>()?,
        })
    }
}
