//! A Python wheel as an input, or an extension that is meant for a wheel.

use super::collection::Inputs;
use super::{file, unpack};
use crate::audit::{Policy, Subject, UnpackedWheel, WheelTags};
use crate::util::text::display_path;
use anyhow::{Context, Result};
use std::path::Path;
use std::rc::Rc;

/// Unpacks the wheel at `path`, and has it wait until all wheels are unpacked.
pub fn add(inputs: &mut Inputs, path: &Path, policy: &Rc<Policy>) -> Result<()> {
    let machine = inputs.machine_for(policy)?;
    let wheel = unpack::install(inputs, &machine.files, path)
        .with_context(|| format!("cannot audit {}", display_path(path)))?;
    inputs.waiting_wheels.push((wheel, policy.clone()));
    Ok(())
}

/// Installs an extension that cargo built, as if a wheel had put it `depth` directories below
/// site-packages. Returns the subject for the installed file.
pub fn install_extension(inputs: &mut Inputs, built: &Subject, depth: usize) -> Result<Subject> {
    let tags = WheelTags::for_platform(built.object.binary.platform());
    let (wheel, installed_path) = UnpackedWheel::from_extension(&built.path, tags, depth)?;
    let wheel = unpack::keep(inputs, wheel);
    unpack::link_cuda_packages(inputs, &wheel)?;

    let subject = file::open_subject(inputs, &installed_path, &built.policy)?;
    Ok(Subject { wheel: Some(wheel), ..subject })
}
