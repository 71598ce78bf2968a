//! What a build turns out to need besides what its project states, and the memory of that.

use crate::build_env::wrappers::{Program, StepReport};
use crate::helper::catalog::{self, CUDART, Role};
use crate::helper::host::Host;
use crate::helper::manifest::{LibraryRequest, LinkMode, Tool};
use crate::helper::needs::Needs;
use crate::project::cargo::{Graph, package_dir};
use crate::project::{memos, source_files};
use crate::util::text::stable_hash;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// One thing that a build needs, or may need.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Need {
    /// A library to link, or a tool, by the name that `exec` takes.
    Named(String),
    /// A library that a program opens by name, such as `nvrtc` or `nvrtc 12`.
    Opened { library: String, program: Program },
    /// The CUDA releases that have a GPU on which a build script insists.
    Releases {
        releases: String,
        /// A sentence such as "tfhe compiles for sm_70".
        reason: String,
        package_dir: PathBuf,
        /// The [`package_stamp`] when the script did so.
        stamp: String,
    },
}

/// What earlier builds of one workspace, or of one `cargo install`, have shown.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Memory {
    pub needs: BTreeSet<Need>,
    /// For each profile, the steps of the last build that left a fault, or went without something.
    pub unsettled: BTreeMap<String, Vec<StepReport>>,
}

impl Need {
    /// Makes the need for a library or a tool.
    pub fn named(name: &str) -> Self {
        Self::Named(name.to_owned())
    }

    /// Splits needs that were guessed from sources into single ones.
    pub fn from_guesses(guessed: &Needs) -> BTreeSet<Self> {
        let libraries = guessed.requests.iter().map(|request| request.spec.name);
        libraries.chain(guessed.tool_names()).map(Self::named).collect()
    }

    /// Returns the name that `exec` and `install` take for the need, if it has one.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Named(name) | Self::Opened { library: name, .. } => Some(name),
            Self::Releases { .. } => None,
        }
    }

    /// Returns the [`name`](Self::name) without any version.
    pub fn plain_name(&self) -> Option<&str> {
        self.name()?.split(' ').next()
    }

    /// Whether the need is for a library that a program of this package opens.
    pub fn is_opened_by(&self, package: &str) -> bool {
        matches!(self, Self::Opened { program, .. } if program.package == package)
    }

    /// Whether the need is small enough to be downloaded on a guess. The other libraries take
    /// hundreds of megabytes each.
    pub fn is_small(&self) -> bool {
        let Self::Named(name) = self else { return false };
        let is_small_library =
            catalog::by_name(name).is_some_and(|spec| *spec == CUDART || spec.role == Role::Driver);
        is_small_library || Tool::from_name(name).is_some()
    }

    /// Whether `needs` have this one already, so that asking for it again would not help.
    pub fn is_in(&self, needs: &Needs) -> bool {
        let name = self.plain_name().unwrap_or_default();
        let request = needs.requests.iter().find(|request| request.spec.name == name);
        match self {
            Self::Named(_) => {
                needs.tool_names().contains(&name)
                    || request.is_some_and(|request| request.mode == LinkMode::Link)
            }
            Self::Opened { .. } => request.is_some(),
            Self::Releases { reason, .. } => needs.cuda_origins.contains(reason),
        }
    }

    /// Adds this need to others.
    pub fn add_to(&self, needs: &mut Needs) -> Result<()> {
        match self {
            Self::Named(name) => match Tool::from_name(name) {
                Some(tool) => needs.add_tool(tool),
                None => needs.add(LibraryRequest::new(catalog::lookup(name)?, LinkMode::Link))?,
            },
            Self::Opened { library, .. } => {
                needs.merge(Needs::from_names(std::slice::from_ref(library))?)?;
            }
            Self::Releases { releases, reason, .. } => {
                needs.nvcc = true;
                needs.cuda.narrow(&releases.parse()?);
                needs.cuda_origins.push(reason.clone());
            }
        }
        Ok(())
    }
}

impl Memory {
    /// Recalls the memory under `key`, without what no longer holds of the packages in `graph`.
    pub fn recall(host: &Host, key: &str, graph: Option<&Graph>) -> Self {
        let mut memory: Self = memos::recall(host, key).unwrap_or_default();
        memory.needs.retain(|need| match need {
            Need::Releases { package_dir, stamp, .. } => {
                *stamp == package_stamp(graph, package_dir)
            }
            _ => true,
        });
        for reports in memory.unsettled.values_mut() {
            reports.retain(|report| match (report, graph) {
                (StepReport::Script(run), Some(graph)) => {
                    graph.everything().iter().any(|built| *built.package.name == run.package)
                }
                _ => true,
            });
        }
        memory
    }
}

/// Hashes what decides how the package in `dir` is built: its features and its build script. The
/// result is the same for every package that is not in the graph.
pub fn package_stamp(graph: Option<&Graph>, dir: &Path) -> String {
    let mut inputs = String::new();
    let packages = graph.map(Graph::everything).unwrap_or_default();
    for resolved in packages.iter().filter(|resolved| package_dir(resolved.package) == dir) {
        inputs += &format!("{} {}", resolved.package.version, resolved.features().join(" "));
        for script in resolved.package.targets.iter().filter(|target| target.is_custom_build()) {
            inputs += &source_files::with_modules(script.src_path.as_ref());
        }
    }
    stable_hash(inputs)
}
