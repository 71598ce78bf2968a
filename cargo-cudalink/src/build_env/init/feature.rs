//! Finds the cargo feature, if there is one, that turns on a package's use of CUDA.

use crate::helper::needs::Needs;
use crate::helper::needs::majors::admitted_majors;
use crate::project::cargo::AllBuilds;
use crate::project::clients::Clients;
use anyhow::Result;
use cargo_metadata::Package;
use itertools::Itertools;

/// The names that such a feature usually has.
const USUAL_NAMES: [&str; 2] = ["cuda", "gpu"];

/// Returns the feature without which `package` does not use CUDA. Returns `None` if the package
/// always uses CUDA, or if no feature seems to turn CUDA on.
///
/// `given` are the features that the command line turns on.
pub fn find_cuda_feature<'a>(
    builds: &AllBuilds,
    package: &'a Package,
    given: &[&'a str],
) -> Result<Option<&'a str>> {
    if package.features.is_empty() || !needs_of_dependencies(builds, package, &[])?.is_empty() {
        return Ok(None);
    }

    // Try the likeliest features first: those on the command line, and the usual names.
    let mut likely = [given, &USUAL_NAMES].concat();
    likely.retain(|name| *name != "default" && package.features.contains_key(*name));
    for feature in likely.iter().copied().chain(features_that_reach_dependencies(package)) {
        if !needs_of_dependencies(builds, package, &[feature])?.is_empty() {
            return Ok(Some(feature));
        }
    }

    // No feature adds a dependency that needs CUDA. The package may link CUDA itself, so guess from
    // the features' names.
    Ok(likely.first().copied())
}

/// Lists the features that each make a dependency such as cudarc need one CUDA major, with that
/// major. The list is empty unless they name at least two majors.
pub fn features_that_choose_a_major<'a>(
    builds: &AllBuilds,
    package: &'a Package,
) -> Result<Vec<(&'a str, u32)>> {
    let mut choosing = Vec::new();
    for feature in features_that_reach_dependencies(package) {
        let needs = needs_of_dependencies(builds, package, &[feature])?;
        if let [major] = admitted_majors(&needs.cuda).as_slice() {
            choosing.push((feature, *major));
        }
    }
    if choosing.iter().map(|(_, major)| major).all_equal() {
        choosing.clear();
    }
    Ok(choosing)
}

/// Lists the features, other than `default`, that turn on a dependency or a dependency's feature.
/// Features that also turn on other features of the package come last, because they are less
/// specific.
fn features_that_reach_dependencies(package: &Package) -> Vec<&str> {
    let mut direct = Vec::new();
    let mut composite = Vec::new();

    for (name, entries) in &package.features {
        if name == "default" || !entries.iter().any(|entry| names_dependency(entry, package)) {
            continue;
        }
        if entries.iter().any(|entry| package.features.contains_key(entry)) {
            composite.push(name.as_str());
        } else {
            direct.push(name.as_str());
        }
    }
    [direct, composite].concat()
}

/// Whether an entry in a feature's list names a dependency: `dep:name`, `name/feature` or `name`.
fn names_dependency(entry: &str, package: &Package) -> bool {
    entry.contains([':', '/'])
        || package.dependencies.iter().any(|dependency| dependency.name == entry)
}

/// Returns the needs of the dependencies of `package` that cudalink recognises, such as cudarc, when
/// only these `features` are on.
fn needs_of_dependencies(
    builds: &AllBuilds,
    package: &Package,
    features: &[&str],
) -> Result<Needs> {
    let graph = builds.build_of(package, features);
    let mut build = graph.planned_build(package)?;

    // Leave out the package itself. Its sources are scanned without regard to features, so they
    // would give the same answer for every feature.
    build.crates.retain(|krate| krate.package.id != package.id);
    Clients::detect(&build)?.needs()
}
