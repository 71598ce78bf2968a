//! The programs and libraries that cargo builds, as inputs.

use super::collection::Inputs;
use super::{file, wheel};
use crate::audit::Subject;
use crate::project::cargo::{self, BuildFacts, BuildFlags, CargoFlags};
use anyhow::Result;
use memchr::memmem;
use std::rc::Rc;

/// Builds the project, and adds each artifact under the policy of its package.
pub fn add(inputs: &mut Inputs, flags: &CargoFlags, build: &BuildFlags) -> Result<()> {
    for built in cargo::build(flags, build)? {
        let mut policy = inputs.policies.for_manifest(&built.facts.manifest)?;
        Rc::make_mut(&mut policy).cuda_feature.clone_from(&built.facts.cuda_feature);
        let mut subject = file::open_subject(inputs, &built.path, &policy)?;

        // A Python extension's rpath is relative to its location in site-packages, so audit the
        // extension as if it were installed there.
        if let Some(depth) = depth_in_site_packages(&subject, &built.facts) {
            subject = wheel::install_extension(inputs, &subject, depth)?;
        }
        inputs.subjects.push(Subject { facts: Some(built.facts), ..subject });
    }
    Ok(())
}

/// Returns how many directories below site-packages a library expects to be installed, by counting
/// each `../` in its first rpath entry. Returns `None` for a program, and for a library that was
/// not built with `rpath = "wheel"`.
fn depth_in_site_packages(subject: &Subject, facts: &BuildFacts) -> Option<usize> {
    if !facts.receipts.first()?.wheel || subject.object.is_executable() {
        return None;
    }
    let first_rpath_entry = subject.object.search_path().next()?;
    Some(memmem::find_iter(first_rpath_entry, "../").count())
}
