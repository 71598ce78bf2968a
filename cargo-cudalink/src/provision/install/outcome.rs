//! The result of installing or reusing a *set*, which is a directory of packages in
//! `CUDALINK_HOME`.

use crate::helper::discover::Selection;
use crate::helper::needs::Needs;
use crate::provision::sets::Lease;
use crate::util::text::display_path;
use std::path::PathBuf;

/// A set that was installed or reused.
#[derive(Debug)]
pub struct InstallOutcome {
    /// The set's directory.
    pub set: PathBuf,
    /// What a build would choose in the set.
    pub selection: Selection,
    /// Whether this command installed the set.
    pub is_new: bool,
    /// Why this CUDA release was chosen. The list is empty if there was no choice to make, as when
    /// a lock is followed.
    pub reasons: Vec<String>,
    /// Keeps `uninstall` from removing the set before its use is recorded.
    pub(super) _lease: Lease,
}

impl InstallOutcome {
    /// Describes the set, as in "cudart (CUDA 13.0) in DIR".
    pub fn summary(&self, needs: &Needs) -> String {
        let cuda = self.selection.cuda.map_or("unknown".to_owned(), |cuda| cuda.to_string());
        format!("{} (CUDA {cuda}) in {}", needs.summary_of_names(), display_path(&self.set))
    }

    /// Returns the status lines that say why the release was chosen, each as a verb and its text.
    pub fn explanation(&self) -> Vec<(&'static str, String)> {
        let Some(cuda) = self.selection.cuda else { return Vec::new() };
        if self.reasons.is_empty() {
            return Vec::new();
        }

        let reasons = self.reasons.iter().map(|reason| ("Because", reason.clone()));
        [("Chose", format!("CUDA {cuda}"))].into_iter().chain(reasons).collect()
    }
}
