//! Which installation the build of one package would choose, and which ones it would reject.

use super::inventory::ListedLibrary;
use crate::helper::discover::{Search, Selection};
use crate::project::ProjectRequirements;
use anyhow::Result;
use serde::Serialize;

const HELP_FOR_MACHINE: &str =
    "name the machine in `gpus` and `min-driver`, and `cargo cudalink install` chooses for it";

/// The result of the search that one package's build would run.
#[derive(Debug, Serialize)]
pub struct BuildChoice {
    /// The package's name. It is `None` outside a project, or if the command line names libraries.
    pub package: Option<String>,
    /// A summary of what the build asks for.
    pub wants: String,
    /// What the search chose, or `None` if nothing fits.
    pub chosen: Option<ListedSelection>,
    /// A sentence for each rejected installation, which says why it was rejected.
    pub rejected: Vec<String>,
    pub warnings: Vec<String>,
    /// What the user can do if nothing fits, or if the choice does not suit the machine.
    pub help: Vec<String>,
    /// Whether the choice is another than the project's lock names.
    #[serde(skip)]
    pub departs_from_lock: bool,
}

/// The files that a build would use.
#[derive(Debug, Serialize)]
pub struct ListedSelection {
    /// The root of the chosen installation, or `None` if the build needs only the driver.
    pub root: Option<String>,
    /// The CUDA release, such as `12.9`.
    pub cuda: Option<String>,
    pub libraries: Vec<ListedLibrary>,
    /// The path of nvcc.
    pub nvcc: Option<String>,
}

impl BuildChoice {
    /// Runs the search that a build with these requirements would run.
    pub(super) fn search(requirements: &ProjectRequirements) -> Result<Self> {
        let ProjectRequirements { package, host, needs, .. } = requirements;
        let search = Search::run(host, needs)?;

        let mut warnings;
        let mut help = Vec::new();
        if let Some(selection) = &search.selection {
            let machine_warnings = requirements.target_and_machine_warnings(selection);
            if !machine_warnings.is_empty() {
                help.push(HELP_FOR_MACHINE.to_owned());
            }
            warnings = requirements.warnings(selection);
            warnings.extend(machine_warnings);
        } else {
            warnings = search.warnings.clone();
            match host.platform.why_no_cuda() {
                Some(why) => help.push(format!("no CUDA here: {why}")),
                None => help.extend(search.remedies(host, needs)),
            }
        }

        Ok(Self {
            package: package.clone(),
            wants: needs.summary(),
            chosen: search.selection.as_ref().map(ListedSelection::from),
            rejected: search.rejected.iter().map(ToString::to_string).collect(),
            warnings,
            help,
            departs_from_lock: search.lock_departure.is_some(),
        })
    }
}

impl From<&Selection> for ListedSelection {
    fn from(selection: &Selection) -> Self {
        let root = selection.installation.as_ref().map(|installation| installation.root());
        Self {
            root: root.map(|root| root.display().to_string()),
            cuda: selection.cuda.map(|cuda| cuda.to_string()),
            libraries: selection.found().map(ListedLibrary::from).collect(),
            nvcc: selection.nvcc.as_ref().map(|path| path.display().to_string()),
        }
    }
}
