//! Lists the packages that `init` sets up.

use super::feature::{CudaFeatures, features_that_choose_a_major, find_cuda_features};
use crate::project::cargo::{AllBuilds, CargoFlags, DevDependencies, Graph};
use crate::util::error::Failure;
use anyhow::{Result, bail};
use cargo_metadata::Package;
use rustc_hash::FxHashSet;

/// A member of the workspace that `init` may set up.
#[derive(Debug)]
pub struct Member<'w> {
    pub package: &'w Package,
    /// The features that are on in the build in which the member uses CUDA.
    features: Vec<&'w str>,
    /// The feature without which the member does not use CUDA.
    pub feature: Option<&'w str>,
    /// Whether only its name speaks for `feature`.
    pub is_feature_guessed: bool,
    /// The features that are off in that build, and that may need further libraries.
    pub other_features: Vec<&'w str>,
    /// The features that each choose a CUDA major, with that major.
    pub major_features: Vec<(&'w str, u32)>,
    /// Whether the user selected this package alone. Other members are set up only if they are
    /// known to use CUDA.
    pub is_named: bool,
}

impl<'w> Member<'w> {
    /// Loads the only package that the user selected, with all the features that the flags turn on.
    fn load_named(builds: &AllBuilds, package: &'w Package, flags: &'w CargoFlags) -> Result<Self> {
        let mut features = features_given_for(package, flags);
        if !flags.features.no_default_features {
            features.push("default");
        }

        let mut member = Self::load(builds, package, features)?;
        if flags.features.all_features {
            member.features.extend(package.features.keys().map(String::as_str));
        }
        Ok(Self { is_named: true, ..member })
    }

    /// Loads one of several packages. Features in `flags` that the package does not define are
    /// ignored.
    fn load_among_others(
        builds: &AllBuilds,
        package: &'w Package,
        flags: &'w CargoFlags,
    ) -> Result<Self> {
        let mut features = features_given_for(package, flags);
        features.retain(|name| package.features.contains_key(*name));
        features.push("default");
        Self::load(builds, package, features)
    }

    /// Finds the package's CUDA feature, and adds it to the `features` that are on.
    fn load(builds: &AllBuilds, package: &'w Package, mut features: Vec<&'w str>) -> Result<Self> {
        let CudaFeatures { main: feature, is_guessed, mut others } =
            find_cuda_features(builds, package, &features)?;
        let major_features = features_that_choose_a_major(builds, package)?;

        // Do not turn on the feature for one major if the default features have another's.
        let graph = builds.build_of(package, &features);
        let is_on = |name: &str| graph.has_feature(package, name);
        let is_major_chosen = major_features.iter().any(|(name, _)| is_on(name));
        let chooses_major = major_features.iter().any(|(name, _)| Some(*name) == feature);
        if !(is_major_chosen && chooses_major) {
            features.extend(feature);
        }

        // The lists for several majors are long enough, so they get no further entries.
        others.retain(|name| major_features.is_empty() && Some(*name) != feature && !is_on(name));
        Ok(Self {
            package,
            features,
            feature,
            is_feature_guessed: is_guessed,
            other_features: others,
            major_features,
            is_named: false,
        })
    }

    /// Whether the member builds a program or a shared library of its own.
    pub fn builds_loadable_file(&self) -> bool {
        self.package.targets.iter().any(|target| target.is_bin() || target.is_cdylib())
    }

    /// Lists the features of which one must be on for the member to use CUDA. The list is empty if
    /// it always does.
    pub fn cuda_features(&self) -> Vec<String> {
        let Some(feature) = self.feature else { return Vec::new() };
        let mut features: Vec<&str> = self.major_features.iter().map(|(name, _)| *name).collect();
        if !features.contains(&feature) {
            features = vec![feature];
        }
        features.into_iter().map(str::to_owned).collect()
    }

    /// Returns the dependency graph of the build in which the member uses CUDA.
    pub fn graph(&self, builds: &AllBuilds) -> Graph {
        builds.build_of(self.package, &self.features)
    }

    /// Returns the graph of that build with one more feature.
    pub fn graph_with(&self, builds: &AllBuilds, feature: &'w str) -> Graph {
        builds.build_of(self.package, &[self.features.as_slice(), &[feature]].concat())
    }
}

/// Lists the features in the flags, without the package's own name in front of any.
fn features_given_for<'f>(package: &Package, flags: &'f CargoFlags) -> Vec<&'f str> {
    let own_prefix = format!("{}/", package.name);
    let given = flags.features.features.iter().flat_map(|list| list.split([' ', ',']));
    given.map(|feature| feature.strip_prefix(&own_prefix).unwrap_or(feature)).collect()
}

/// Loads the selected packages, and then the members that they depend on. A member that uses CUDA
/// is set up itself, so that its own tests run too.
pub fn members_to_set_up<'w>(
    builds: &'w AllBuilds,
    flags: &'w CargoFlags,
) -> Result<Vec<Member<'w>>> {
    let selected = builds.graph.selected(flags)?;
    if flags.selects_workspace() {
        return selected
            .iter()
            .map(|package| Member::load_among_others(builds, package, flags))
            .collect();
    }
    if selected.len() > 1 && flags.workspace.package.is_empty() {
        let problem = format!("this workspace has {} packages", selected.len());
        let help = "name the one that builds the program with -p, or pass --workspace";
        bail!(Failure::new(problem, help));
    }

    let mut members = Vec::new();
    if let [only] = selected.as_slice() {
        members.push(Member::load_named(builds, only, flags)?);
    } else {
        for package in &selected {
            members.push(Member::load_among_others(builds, package, flags)?);
        }
    }

    let mut linked_ids = FxHashSet::default();
    for member in &members {
        let graph = member.graph(builds);
        let closure = graph.closure(member.package, DevDependencies::Excluded);
        linked_ids.extend(closure.iter().map(|linked| linked.package.id.clone()));
    }
    for package in builds.graph.members() {
        if linked_ids.contains(&package.id) && !selected.contains(&package) {
            members.push(Member::load_among_others(builds, package, flags)?);
        }
    }
    Ok(members)
}
