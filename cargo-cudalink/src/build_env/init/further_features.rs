//! Finds the features that need further libraries, besides the one that turns CUDA on.

use super::inference::{self, PlannedTables};
use super::packages::Member;
use crate::helper::needs::Needs;
use crate::project::ProjectRequirements;
use crate::project::cargo::{AllBuilds, Graph};
use anyhow::Result;

/// A feature, and what the member's table must name for it.
#[derive(Debug)]
pub struct FurtherFeature<'w> {
    pub name: &'w str,
    pub needs: Needs,
    /// Whether the feature uses CUDA even without the member's main feature.
    pub is_independent: bool,
}

/// Lists the features of `member` that need more than `main`, which its main feature needs.
pub fn find<'w>(
    builds: &AllBuilds,
    member: &Member<'w>,
    main: &Needs,
    requirements: &ProjectRequirements,
    planned: &PlannedTables,
) -> Result<Vec<FurtherFeature<'w>>> {
    let package = member.package;
    let needs_of = |graph: &Graph| -> Result<Needs> {
        let must_link_everything = false;
        Ok(inference::infer(graph, package, requirements, planned, must_link_everything)?.own)
    };

    let mut found: Vec<FurtherFeature<'_>> = Vec::new();
    for &name in &member.other_features {
        let mut graph = builds.build_of(package, &[name]);
        let mut needs = Needs::default();
        if member.feature.is_some_and(|main_feature| !graph.has_feature(package, main_feature)) {
            needs = needs_of(&graph)?;
        }

        let is_independent = !needs.is_empty();
        if !is_independent {
            graph = member.graph_with(builds, name);
            needs = needs_of(&graph)?;
            inference::remove(&mut needs, main);
        }
        // A feature that only turns on an earlier one needs nothing of its own.
        for earlier in found.iter().filter(|earlier| graph.has_feature(package, earlier.name)) {
            inference::remove(&mut needs, &earlier.needs);
        }
        if !needs.is_empty() {
            found.push(FurtherFeature { name, needs, is_independent });
        }
    }
    Ok(found)
}
