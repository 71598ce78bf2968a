//! Decides which entry of `cudalink.lock` an `install` changes, and which entries it leaves.
//!
//! An *entry* has the packages for one platform and one CUDA major. It also records the *names* of
//! the libraries and tools that were asked for, such as `cudart` or `nvcc`.

use crate::helper::needs::Needs;
use crate::helper::needs::coverage::entry_for;
use crate::helper::store::lock::{Lock, LockedSet};
use crate::helper::util::platform::Platform;
use crate::util::error::Failure;
use anyhow::{Result, bail};
use itertools::Itertools;

/// What the command line and the project say about the lock's entries and names.
#[derive(Clone, Debug, Default)]
pub struct EntryOptions {
    /// The names on the command line that the project does not ask for by itself.
    pub added: Vec<String>,
    /// The names that `--drop` takes out.
    pub dropped: Vec<String>,
    /// Whether the needs are known to be complete, so that any other name may go. They are for an
    /// upgrade of every member with every feature.
    pub drops_unneeded_names: bool,
    /// Whether the other entries stay in any case, as with `--add`.
    pub keeps_other_majors: bool,
    /// The needs of the selected packages and features, without the command line's names and flags.
    pub needs_of_selection: Needs,
    /// The needs of the whole workspace with no feature on. They are empty if they are not known,
    /// or if the members need different releases.
    pub needs_of_every_build: Needs,
}

/// The change that an `install` makes to one platform's entries.
#[derive(Clone, Debug, Default)]
pub struct EntryChange {
    /// The entry to bring up to date or to replace. It is `None` if an entry is added.
    pub current: Option<LockedSet>,
    /// Why an entry has to be added.
    pub why_new: String,
    /// Another entry, whose versions a new one takes where it can.
    pub model: Option<LockedSet>,
    /// The major that the entry must keep, because the platform has others too.
    pub fixed_major: Option<u32>,
    /// The majors of the entries that go.
    pub replaced_majors: Vec<Option<u32>>,
    /// The names to lock besides the needed ones, for other members, features or command lines.
    pub carried_names: Vec<String>,
    /// The names that only command lines have asked for.
    pub added: Vec<String>,
    /// Whether `--drop` takes a name out of the entry.
    pub drops_names: bool,
}

impl EntryChange {
    /// Works out the change that makes `lock` serve `needs` on a platform.
    pub fn new(
        lock: &Lock,
        platform: &Platform,
        needs: &Needs,
        options: &EntryOptions,
    ) -> Result<Self> {
        let entries = lock.entries(&platform.key());
        let mut change = Self::default();

        if let Some(entry) = entry_for(entries, needs) {
            if entries.len() > 1 || options.keeps_other_majors {
                change.fixed_major = entry.major();
            }
            change.replaced_majors = vec![entry.major()];
            change.current = Some(entry.clone());
        } else {
            let mut replaced = entries.iter().filter(|entry| !stays(entry, entries.len(), options));
            change.replaced_majors = replaced.clone().map(LockedSet::major).collect();
            change.current = replaced.next().cloned();
            change.why_new = why_new(entries, platform, needs);
            change.model = model_for(lock, entries, needs).cloned();
        }

        change.carry_names_over(needs, options)?;
        Ok(change)
    }

    /// Fills in the names that the entry keeps from earlier installs.
    fn carry_names_over(&mut self, needs: &Needs, options: &EntryOptions) -> Result<()> {
        let own_names = self.current.iter().flat_map(|entry| &entry.names).collect_vec();
        let mut dropped = Vec::new();
        for name in &options.dropped {
            dropped.push(locked_name_to_drop(name, &own_names, needs)?);
        }
        self.drops_names = !dropped.is_empty();

        // A new entry gets what was typed for its model, unless that rules out the new major.
        let mut earlier_added = self.current.iter().flat_map(|entry| &entry.added).collect_vec();
        if self.current.is_none() {
            for name in self.model.iter().flat_map(|model| &model.added) {
                if !with_name(needs, name)?.are_contradictory() {
                    earlier_added.push(name);
                }
            }
        }

        self.added = options.added.clone();
        for name in earlier_added.into_iter().filter(|name| !dropped.contains(name)) {
            // A name that the project now asks for by itself no longer counts as typed.
            if with_name(needs, name)?.plain_names() != needs.plain_names() {
                self.added.push(name.clone());
            }
        }
        self.added = self.added.iter().cloned().sorted().dedup().collect();

        self.carried_names = self.added.clone();
        if !options.drops_unneeded_names {
            let kept = own_names.into_iter().filter(|name| !dropped.contains(name));
            self.carried_names.extend(kept.cloned());
        }
        Ok(())
    }
}

/// Whether an entry stays in the lock, although the present needs rule out its major. It does if
/// another build of the project may still take it. `count` is the number of the platform's entries.
fn stays(entry: &LockedSet, count: usize, options: &EntryOptions) -> bool {
    let Some(major) = entry.major() else { return false };
    if options.keeps_other_majors {
        return true;
    }
    if !options.needs_of_every_build.admit_major(major) {
        return false;
    }

    // A feature that demands another major adds an entry. A flag such as `--cuda` moves the only
    // entry, and leaves several alone.
    count > 1 || !options.needs_of_selection.admit_major(major)
}

/// Says why none of a platform's `entries` serves `needs`.
fn why_new(entries: &[LockedSet], platform: &Platform, needs: &Needs) -> String {
    if entries.is_empty() {
        let (key, triple) = (platform.key(), &platform.triple);
        return format!("it has nothing for {key}, which `--target {triple}` adds on any machine");
    }
    let releases = entries.iter().rev().filter_map(LockedSet::release).join(" and ");
    format!("it has only CUDA {releases}, and the project needs {}", needs.summary())
}

/// Picks the entry that a new one should resemble: another platform's entry that suits `needs`, or
/// else any entry, with those of the same platform first.
fn model_for<'l>(lock: &'l Lock, own: &'l [LockedSet], needs: &Needs) -> Option<&'l LockedSet> {
    let suitable = lock.platforms.values().find_map(|entries| entry_for(entries, needs));
    suitable.or(own.first()).or(lock.platforms.values().flatten().next())
}

/// Finds the name among an entry's `locked` names that `--drop NAME` means. `--drop cufft` also
/// means `static cufft`.
fn locked_name_to_drop<'n>(name: &str, locked: &[&'n String], needs: &Needs) -> Result<&'n String> {
    let meant = Needs::from_names(&[name.to_owned()])?.plain_names().concat();
    let is_meant = |other: &str| other == meant || other.strip_prefix("static ") == Some(&meant);

    let Some(&found) = locked.iter().find(|other| is_meant(other)) else {
        let help =
            format!("it has {}; --cuda picks another major's entry", locked.iter().join(", "));
        bail!(Failure::new(format!("the lock's entry has no `{meant}`"), help));
    };
    if needs.plain_names().contains(found) {
        let help = "take it out of the manifest first";
        bail!(Failure::new(format!("`{meant}` cannot be dropped, as the project needs it"), help));
    }
    Ok(found)
}

/// Returns `needs` with one more library or tool.
fn with_name(needs: &Needs, name: &str) -> Result<Needs> {
    let mut more = needs.clone();
    more.merge(Needs::from_names(&[name.to_owned()])?)?;
    Ok(more)
}
