//! Searches for CUDA in a workspace that has [`StoredSettings`]. Those settings point at the earlier
//! choice, so most of them are set aside for the search.

use super::gpus::KernelGpus;
use super::own_entries::own_names;
use super::stored::StoredSettings;
use crate::helper::discover::Selection;
use crate::helper::discover::sources::ROOT_VARIABLE;
use crate::helper::needs::{GPUS_VARIABLE, OTHER_GPU_VARIABLES};
use crate::helper::util::text::unique;
use crate::project::ProjectRequirements;
use crate::project::cargo::{CargoFlags, config};
use anyhow::Result;

impl StoredSettings {
    /// Searches for an installation, and keeps the stored GPUs if that installation can compile for
    /// them. The list may have been written on another machine, so this machine's GPUs must not
    /// replace it.
    pub(super) fn select_for_stored_gpus(
        &self,
        requirements: &mut ProjectRequirements,
        flags: &CargoFlags,
    ) -> Result<(Selection, KernelGpus)> {
        let gpu_variables = [OTHER_GPU_VARIABLES.as_slice(), &[GPUS_VARIABLE]].concat();
        let selection = self.select_keeping(&gpu_variables, requirements, flags)?;
        if let Ok(gpus) = KernelGpus::choose(requirements, &selection) {
            return Ok((selection, gpus));
        }

        // The chosen release cannot compile for the stored GPUs, so the GPUs are chosen again.
        let selection = self.select_keeping(&[], requirements, flags)?;
        let gpus = KernelGpus::choose(requirements, &selection)?;
        Ok((selection, gpus))
    }

    /// Searches for an installation for `env --write`, as if no settings were stored. The exception
    /// is the GPUs stored by an earlier `--gpu`, which still apply unless a manifest names GPUs.
    pub fn select_anew(
        &self,
        requirements: &mut ProjectRequirements,
        flags: &CargoFlags,
    ) -> Result<Selection> {
        let tables = &requirements.needs.target_keys;
        if tables.iter().any(|keys| keys.gpus.is_some() || keys.kernel_gpus.is_some()) {
            self.select_keeping(&[], requirements, flags)
        } else {
            self.select_keeping(&[GPUS_VARIABLE], requirements, flags)
        }
    }

    /// Searches for an installation, and ignores all stored variables but the `kept` ones.
    /// Afterwards, `requirements.host` lacks the ignored variables too.
    fn select_keeping(
        &self,
        kept: &[&str],
        requirements: &mut ProjectRequirements,
        flags: &CargoFlags,
    ) -> Result<Selection> {
        let in_any_file = own_names(&config::read(flags)?);
        let mut ignored = unique([self.own_names.clone(), in_any_file].concat());
        ignored.retain(|name| !kept.contains(&name.as_str()));

        let dir = requirements.host.project_dir.clone();
        requirements.set_host(config::host_without(flags, Some(&dir), &ignored)?)?;
        let outcome = requirements.select();
        if outcome.is_ok() || requirements.host.setting(ROOT_VARIABLE).is_some() {
            return outcome;
        }

        // Retry with the stored `CUDALINK_ROOT`. It may be the only way to find an installation
        // that was first found through another shell's variables. If the retry fails too, report
        // the first error.
        ignored.retain(|name| name != ROOT_VARIABLE);
        requirements.set_host(config::host_without(flags, Some(&dir), &ignored)?)?;
        requirements.select().or(outcome)
    }
}
