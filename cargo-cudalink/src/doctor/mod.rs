//! What a build would see and choose, as data for `doctor`.

use crate::helper::catalog::{self, FileName, Role};
use crate::helper::discover::{self, Candidates, Installation, LocatedLibrary, Selection};
use crate::helper::host::{Host, files};
use crate::helper::text::push_unique;
use crate::requirements::ProjectRequirements;
use anyhow::Result;
use cudalink_build::Version;
use serde::Serialize;
use std::path::Path;
use std::sync::Arc;

#[derive(Debug, Serialize)]
pub struct Checkup {
    schema: u32,
    pub target: String,
    pub installations: Vec<Installed>,
    pub restriction: Option<String>,
    pub driver: Option<Driver>,
    pub choices: Vec<Choice>,
}

#[derive(Debug, Serialize)]
pub struct Installed {
    pub root: String,
    pub source: &'static str,
    pub origin: String,
    pub cuda: Vec<String>,
    pub libraries: Vec<Library>,
    pub nvcc: Option<String>,
    pub problems: Vec<String>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Library {
    pub name: &'static str,
    pub version: Option<String>,
    pub path: String,
}

#[derive(Debug, Serialize)]
pub struct Driver {
    pub path: String,
    pub version: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Choice {
    /// Absent outside a project, where the runtime is looked for.
    pub package: Option<String>,
    pub wants: String,
    pub chosen: Option<Chosen>,
    pub rejected: Vec<String>,
    pub warnings: Vec<String>,
    pub help: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Chosen {
    pub root: Option<String>,
    pub cuda: Option<String>,
    pub libraries: Vec<Library>,
    pub nvcc: Option<String>,
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn library(found: &LocatedLibrary) -> Library {
    Library {
        name: found.spec.name,
        version: found.version.map(|version| version.to_string()),
        path: text(&found.path),
    }
}

/// The driver of this machine, with its version if its file name or the kernel tells.
pub fn driver(host: &Host) -> Option<(std::path::PathBuf, Option<Version>)> {
    let path = discover::installed_driver(host, catalog::by_name("cuda")?)?;
    let in_name = FileName::parse(&files::name_of(&files::real(&path)))
        .and_then(|name| name.version)
        .filter(|version| version.major() >= 100);
    let of_kernel =
        || Version::leading(&files::read_text("/sys/module/nvidia/version".as_ref()).ok()?);
    Some((path, in_name.or_else(of_kernel)))
}

impl Checkup {
    /// `wishes` must not be empty.
    pub fn of(wishes: &[ProjectRequirements]) -> Result<Self> {
        let ProjectRequirements { host, needs, .. } = &wishes[0];
        let mut candidates = Candidates::new(host, needs)?;
        Ok(Self {
            schema: 1,
            target: host.target.triple.clone(),
            installations: candidates
                .all()?
                .iter()
                .map(|installation| inventory(host, installation))
                .collect(),
            restriction: candidates.restriction,
            driver: driver(host).map(|(path, version)| Driver {
                path: text(&path),
                version: version.map(|version| version.to_string()),
            }),
            choices: wishes.iter().map(choice).collect::<Result<_>>()?,
        })
    }
}

fn inventory(host: &Host, installation: &Arc<Installation>) -> Installed {
    let (mut libraries, mut problems) = (Vec::new(), Vec::new());
    for copy in catalog::libraries()
        .filter(|spec| spec.role != Role::Driver)
        .flat_map(|spec| installation.copies(host, spec))
    {
        match copy {
            Ok(found) => push_unique(&mut libraries, library(&found)),
            Err(reason) => push_unique(&mut problems, reason.to_string()),
        }
    }
    let releases = installation.releases(host);
    Installed {
        root: text(installation.root()),
        source: installation.source.name(),
        origin: installation.origin.clone(),
        nvcc: releases
            .iter()
            .find_map(|release| installation.nvcc(host, release.major()))
            .map(|path| text(&path)),
        cuda: releases.iter().map(Version::to_string).collect(),
        libraries,
        problems,
    }
}

fn choice(wish: &ProjectRequirements) -> Result<Choice> {
    let search = discover::search(&wish.host, &wish.needs)?;
    let chosen = |selection: &Selection| Chosen {
        root: selection.installation.as_ref().map(|installation| text(installation.root())),
        cuda: selection.cuda.map(|cuda| cuda.to_string()),
        libraries: selection.libraries.iter().map(|chosen| library(&chosen.found)).collect(),
        nvcc: selection.nvcc.as_deref().map(text),
    };
    let help = match wish.host.target.why_no_cuda() {
        _ if search.selection.is_some() => Vec::new(),
        Some(why) => vec![format!("no CUDA here: {why}")],
        None => search.remedies(&wish.host, &wish.needs),
    };
    Ok(Choice {
        package: wish.package.clone(),
        wants: wish.needs.summary(),
        chosen: search.selection.as_ref().map(chosen),
        rejected: search.rejected.iter().map(ToString::to_string).collect(),
        warnings: search
            .selection
            .as_ref()
            .map_or_else(|| search.warnings.clone(), |selection| wish.warnings(selection)),
        help,
    })
}
