//! Turns a list of packages into the specifications that conda's tools take.

use super::PackageList;
use crate::helper::catalog::{self, HEADERS, LIBDEVICE, LibrarySpec};
use crate::helper::host::Host;
use crate::helper::store::lock::LockedPackage;
use crate::helper::util::text::push_unique;
use crate::provision::install::PackageQuery;
use anyhow::{Result, bail};
use itertools::Itertools;
use std::fmt;

/// The package with nvcc, the runtime and all headers. Plain `cuda-nvcc` would bring conda's own
/// gcc too.
const NVCC: &str = "cuda-nvcc-impl";

/// The first CUDA major in which the static support library `libculibos.a` has a package of its
/// own. In earlier majors it comes with the static runtime.
const FIRST_MAJOR_WITH_CULIBOS_PACKAGE: u32 = 13;

/// A request for one package, which conda calls a *match specification*.
#[derive(Debug, PartialEq)]
pub struct MatchSpec {
    pub name: String,
    /// Bounds such as `>=12,<13`. The text is empty for any version.
    pub version: String,
    /// The build string of a locked package, or `None` for any build.
    pub build: Option<String>,
}

impl MatchSpec {
    /// Asks for any version of a package.
    pub fn any(name: impl Into<String>) -> Self {
        Self { name: name.into(), version: String::new(), build: None }
    }

    /// Asks for exactly the version and the build of a locked package.
    fn exactly(package: &LockedPackage) -> Self {
        let LockedPackage { name, version, build, .. } = package.clone();
        Self { name, version: format!("=={version}"), build: Some(build) }
    }
}

/// Formats the specification as conda's command line takes it, as in `name==1.2=build`.
impl fmt::Display for MatchSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, self.version)?;
        match &self.build {
            Some(build) => write!(f, "={build}"),
            None => Ok(()),
        }
    }
}

/// Lists the specifications for a list of packages.
pub fn specs(host: &Host, list: PackageList<'_>) -> Result<Vec<MatchSpec>> {
    // Conda's tools take one specification for each package name. The exact ones go first, so that
    // they win over a later specification with the same name.
    let mut specs = list.pinned().iter().map(MatchSpec::exactly).collect_vec();
    if let PackageList::Query(query) = list {
        specs.extend(wanted(host, query)?);
    }
    Ok(specs.into_iter().unique_by(|spec| spec.name.clone()).collect())
}

/// Lists the packages that a query asks for, without regard to the packages that it keeps.
pub fn wanted(host: &Host, query: &PackageQuery) -> Result<Vec<MatchSpec>> {
    let cuda = MatchSpec { version: query.cuda().for_conda(), ..MatchSpec::any("cuda-version") };
    let mut specs = vec![cuda];

    for (library, version) in query.packages().libraries_with_their_needs() {
        let Some(conda) = &library.conda else {
            bail!("conda-forge has no package of {}", library.title());
        };
        specs.push(MatchSpec {
            version: version.for_conda(),
            ..MatchSpec::any(conda.for_building())
        });
    }
    for name in supporting_packages(query) {
        specs.push(MatchSpec::any(name.replace("{}", host.platform.conda_name())));
    }
    Ok(specs.into_iter().unique_by(|spec| spec.name.clone()).collect())
}

/// Lists the packages that provide a query's nvcc, static archives, and components such as the
/// headers. `{}` in a name is a placeholder for conda's platform name, such as `linux-64`.
fn supporting_packages(query: &PackageQuery) -> Vec<String> {
    let packages = query.packages();
    let mut names = Vec::new();
    if packages.nvcc {
        names.push(NVCC.to_owned());
    }

    for component in packages.components {
        let comes_with_nvcc = packages.nvcc && [&HEADERS, &LIBDEVICE].contains(&component);
        if !comes_with_nvcc {
            names.extend(component.conda_packages.iter().map(|name| name.to_string()));
        }
    }

    for request in query.needs().requests.iter().filter(|request| request.statically) {
        names.extend(static_link_packages(request.spec, query.major));
    }
    names
}

/// Names the packages that are needed to link a library statically.
fn static_link_packages(library: &LibrarySpec, major: u32) -> Vec<String> {
    let has_culibos_package = major >= FIRST_MAJOR_WITH_CULIBOS_PACKAGE;

    let mut names = vec!["cuda-cudart-static".to_owned()];
    for archive in library.archives {
        let owner = catalog::by_name(archive.stem.trim_end_matches("_static"));
        if let Some(conda) = owner.and_then(|owner| owner.conda.as_ref()) {
            push_unique(&mut names, conda.for_archives());
        }

        match archive.stem {
            "culibos" if has_culibos_package => names.push("cuda-culibos-static".to_owned()),
            "nvptxcompiler_static" => names.push("cuda-nvcc-dev_{}".to_owned()),
            // This archive needs nvcc for a device link. The variant that needs no device link was
            // dropped in the same CUDA major that gave culibos its own package.
            _ if archive.without_device_link.is_some() && has_culibos_package => {
                names.push(NVCC.to_owned());
            }
            _ => {}
        }
    }
    names
}
