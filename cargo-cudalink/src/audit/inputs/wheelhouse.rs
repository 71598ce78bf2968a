//! Installing the audited wheels beside each other, so that a wheel finds those that it requires.

use super::collection::Inputs;
use super::{directory, unpack};
use crate::audit::UnpackedWheel;
use crate::audit::wheel::requirements::{accepts, requirements_of};
use anyhow::Result;
use std::rc::Rc;

/// Adds the members of each wheel that waits, once its requirements are installed beside it.
pub fn add_waiting_wheels(inputs: &mut Inputs) -> Result<()> {
    let waiting = std::mem::take(&mut inputs.waiting_wheels);
    let all: Vec<&Rc<UnpackedWheel>> = waiting.iter().map(|(wheel, _)| wheel).collect();

    for (wheel, policy) in &waiting {
        if wheel.may_have_binaries() {
            for required in required_among(wheel, &all)? {
                wheel.install_beside(required)?;
            }
            // An audited wheel outranks this machine's copy of the same package.
            unpack::link_cuda_packages(inputs, wheel)?;
        }
        directory::add_unpacked_wheel(inputs, wheel.clone(), policy)?;
    }
    Ok(())
}

/// Picks the wheels that `wheel` requires, at any depth. Of several releases of one package, the
/// first that fits is taken.
fn required_among<'w>(
    wheel: &'w UnpackedWheel,
    all: &[&'w Rc<UnpackedWheel>],
) -> Result<Vec<&'w UnpackedWheel>> {
    let mut chosen = vec![wheel];
    let mut next = 0;
    while let Some(&requirer) = chosen.get(next) {
        next += 1;
        for requirement in requirements_of(requirer)? {
            for other in all.iter().filter(|other| wheel.tags.can_share_site_with(&other.tags)) {
                let Some(package) = other.package() else { continue };
                let mut packages = chosen.iter().filter_map(|own| own.package());
                if accepts(&requirement, package) && !packages.any(|own| own.name == package.name) {
                    chosen.push(other);
                }
            }
        }
    }
    Ok(chosen.split_off(1))
}
