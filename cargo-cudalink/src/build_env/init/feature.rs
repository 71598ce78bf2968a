//! Finds the cargo features, if there are any, that turn on a package's use of CUDA.

use crate::helper::needs::Needs;
use crate::helper::needs::majors::admitted_majors;
use crate::helper::util::text::push_unique;
use crate::project::cargo::AllBuilds;
use crate::project::clients::{Clients, Links};
use anyhow::Result;
use cargo_metadata::Package;
use itertools::Itertools;

/// The names that such a feature usually has.
const USUAL_NAMES: [&str; 2] = ["cuda", "gpu"];

/// What the features of a package have to do with CUDA.
#[derive(Debug, Default)]
pub struct CudaFeatures<'a> {
    /// The feature without which the package does not use CUDA. It is `None` if the package always
    /// uses CUDA, or if no feature seems to turn CUDA on.
    pub main: Option<&'a str>,
    /// Whether only its name speaks for `main`.
    pub is_guessed: bool,
    /// The features that may need further libraries.
    pub others: Vec<&'a str>,
}

/// Finds the features of `package` that concern CUDA. `given` are those that the command line turns
/// on.
pub fn find_cuda_features<'a>(
    builds: &AllBuilds,
    package: &'a Package,
    given: &[&'a str],
) -> Result<CudaFeatures<'a>> {
    if package.features.is_empty() {
        return Ok(CudaFeatures::default());
    }

    // Try the likeliest features first: those on the command line, and the usual names.
    let mut likely = [given, &USUAL_NAMES].concat();
    likely.retain(|name| *name != "default" && package.features.contains_key(*name));
    let mut candidates = [likely.clone(), features_that_reach_dependencies(package)].concat();

    let graph = builds.build_of(package, &[]);
    let links = Links::read(&graph.planned_build(package)?.crates[0]);
    let own_links = |feature: &'a str| links.requests(&turned_on_by(package, feature)).len();
    let always_linked = links.requests(&[]).len();
    // A feature that turns on fewer others is more specific.
    let names = package.features.keys().map(String::as_str).filter(|name| *name != "default");
    let linking = names.filter(|name| own_links(name) > always_linked);
    candidates.extend(linking.sorted_by_cached_key(|name| turned_on_by(package, name).len()));
    let others: Vec<&str> = candidates.into_iter().unique().collect();

    if !needs_of_dependencies(builds, package, &[])?.is_empty() {
        return Ok(CudaFeatures { main: None, is_guessed: false, others });
    }
    for &feature in &others {
        let links_by_hand = always_linked == 0 && own_links(feature) > 0;
        if links_by_hand || !needs_of_dependencies(builds, package, &[feature])?.is_empty() {
            return Ok(CudaFeatures { main: Some(feature), is_guessed: false, others });
        }
    }

    // The package may use CUDA in a way whose condition cannot be read, so go by the names.
    let main = likely.first().copied();
    Ok(CudaFeatures { main, is_guessed: main.is_some_and(|main| !given.contains(&main)), others })
}

/// Lists a feature, and the package's other features that it turns on.
fn turned_on_by<'a>(package: &'a Package, feature: &'a str) -> Vec<&'a str> {
    let mut features = vec![feature];
    let mut next = 0;
    while let Some(name) = features.get(next) {
        next += 1;
        for entry in package.features.get(*name).into_iter().flatten() {
            // `name/feature` also turns on the feature of an optional dependency.
            push_unique(&mut features, entry.split('/').next().unwrap_or(entry));
        }
    }
    features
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
