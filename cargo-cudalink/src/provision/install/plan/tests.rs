//! The rules of the plan, and of the choice of a lock's entry. Nothing is read or downloaded.

use super::*;
use crate::helper::manifest::{Origin, Sourced};
use crate::helper::store::lock::{Lock, LockedPackage};
use crate::helper::util::platform::Platform;
use crate::provision::install::entry_change::EntryOptions;
use itertools::Itertools;

const DEFAULT: PlanOptions =
    PlanOptions { is_lock_binding: false, forbids_fetching: false, upgrade: false, from: None };
const LOCKED: PlanOptions = PlanOptions { is_lock_binding: true, ..DEFAULT };
const OFFLINE: PlanOptions = PlanOptions { forbids_fetching: true, ..DEFAULT };
const UPGRADE: PlanOptions = PlanOptions { upgrade: true, ..DEFAULT };

fn strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

fn needs(names: &[&str], cuda: &str) -> Needs {
    Needs { cuda: cuda.parse().unwrap(), ..Needs::from_names(&strings(names)).unwrap() }
}

/// An entry that has the runtime of a release.
fn entry(release: &str) -> LockedSet {
    let suffix = if release.starts_with("12") { "-cu12" } else { "" };
    let runtime = LockedPackage::any_file(&format!("nvidia-cuda-runtime{suffix}"), release);
    LockedSet {
        source: PackageSource::Wheels,
        cuda: Some(release.to_owned()),
        names: strings(&["cudart"]),
        added: Vec::new(),
        packages: vec![LockedPackage { sha256: "0".repeat(64), ..runtime }],
    }
}

fn set(number: u32, release: &str) -> StoredSet {
    StoredSet {
        dir: number.to_string().into(),
        number,
        contents: entry(release),
        has_needed_files: true,
        is_whole: true,
        can_be_verified: true,
        is_in_use: false,
    }
}

fn lacking(set: StoredSet) -> StoredSet {
    StoredSet { has_needed_files: false, ..set }
}

/// Makes a plan, and sums it up.
fn decide(needs: &Needs, lock: LockRole<'_>, options: PlanOptions, sets: &[StoredSet]) -> String {
    let stated = Constraints { needs: needs.clone(), reasons: Vec::new() };
    match plan(&PlanRequest { stated, lock, options, toolkit_major: None }, sets).unwrap() {
        InstallPlan::Reuse(dir) => format!("reuse {}", dir.display()),
        InstallPlan::FetchLocked(entry) => format!("fetch locked {}", entry.cuda.unwrap()),
        InstallPlan::Resolve { queries, reusable } => {
            let (first, sets) = (&queries[0], reusable.iter().map(|set| set.number).collect_vec());
            let names = first.needs().plain_names().join(" ");
            format!(
                "ask for {names} of {}, keep {}, or take {sets:?}",
                first.cuda(),
                first.kept.len()
            )
        }
        InstallPlan::Refuse(Refusal::Offline) => "refuse: offline".to_owned(),
        InstallPlan::Refuse(Refusal::LockMustChange(why)) => format!("refuse: {why}"),
    }
}

fn lock_of(releases: &[&str]) -> Lock {
    let mut lock = Lock::default();
    for release in releases {
        lock.insert(&Platform::native().key(), entry(release));
    }
    lock
}

fn change(releases: &[&str], needs: &Needs, options: &EntryOptions) -> EntryChange {
    EntryChange::new(&lock_of(releases), &Platform::native(), needs, options).unwrap()
}

#[test]
fn without_a_lock_the_first_set_that_suits_is_reused() {
    let sets = [lacking(set(3, "12.6")), set(1, "13.0"), set(2, "12.9")];
    let decide =
        |cuda, options| decide(&needs(&["cudart"], cuda), LockRole::Absent, options, &sets);

    assert_eq!(decide("*", DEFAULT), "reuse 1");
    assert_eq!(decide("12", OFFLINE), "reuse 2");
    assert_eq!(decide("12.4", OFFLINE), "refuse: offline");
    assert_eq!(decide("12.4", DEFAULT), "ask for cudart of 12, 12.4, keep 0, or take [1, 2]");
    assert_eq!(decide("*", UPGRADE), "ask for cudart of 13, keep 0, or take []");
    assert!(
        decide("*", PlanOptions { from: Some(PackageSource::Conda), ..DEFAULT }).starts_with("ask")
    );
}

#[test]
fn a_new_set_joins_only_a_set_that_is_in_use() {
    let nvrtc = needs(&["nvrtc"], "*");
    let foreign = lacking(set(1, "12.6"));
    let own = StoredSet { is_in_use: true, ..foreign.clone() };

    let decide = |set| decide(&nvrtc, LockRole::Absent, DEFAULT, &[set]);
    assert_eq!(decide(foreign), "ask for nvrtc of 13, keep 0, or take []");
    assert_eq!(decide(own), "ask for cudart nvrtc of 12, 12.6, keep 0, or take []");
}

#[test]
fn a_build_takes_the_locked_set_and_no_other() {
    let (locked, cudart) = (entry("12.6"), needs(&["cudart"], "*"));
    let decide = |options, sets: &[_]| decide(&cudart, LockRole::Followed(&locked), options, sets);

    assert_eq!(decide(LOCKED, &[set(1, "13.0"), set(2, "12.6")]), "reuse 2");
    assert_eq!(decide(LOCKED, &[set(1, "13.0")]), "fetch locked 12.6");
    assert_eq!(decide(OFFLINE, &[set(1, "13.0")]), "refuse: offline");

    // The lock selects the newest copy, so an older one does not make up for its damage.
    let damaged = StoredSet { is_whole: false, ..lacking(set(2, "12.6")) };
    assert_eq!(decide(DEFAULT, &[set(1, "12.6"), damaged]), "fetch locked 12.6");
}

#[test]
fn a_build_that_needs_more_gets_a_second_set_unless_the_lock_binds() {
    let locked = entry("12.6");
    let decide = |needs: &Needs, options, sets: &[_]| {
        decide(needs, LockRole::Followed(&locked), options, sets)
    };
    let (more, installed) = (needs(&["nvrtc"], "*"), [lacking(set(1, "12.6"))]);

    assert_eq!(decide(&more, LOCKED, &installed), "refuse: it lacks nvrtc");
    assert_eq!(
        decide(&more, DEFAULT, &installed),
        "ask for cudart nvrtc of 12, 12.6, keep 1, or take []"
    );
    // The locked packages may bring a library that no name asks for.
    assert_eq!(decide(&more, LOCKED, &[set(1, "12.6")]), "reuse 1");

    // A set of the wrong release is not even fetched.
    let newer = needs(&["cudart"], "13");
    assert_eq!(
        decide(&newer, LOCKED, &[]),
        "refuse: it has CUDA 12.6, and the project needs CUDA 13"
    );
    assert_eq!(decide(&newer, DEFAULT, &[]), "ask for cudart of 13, keep 0, or take []");
}

#[test]
fn only_a_binding_lock_must_suit_the_target() {
    let (locked, mut old_driver) = (entry("13.0"), needs(&["cudart"], "*"));
    old_driver.target.driver = Some(Sourced { value: 550, origin: Origin::Method("min_driver") });

    let decide =
        |options| decide(&old_driver, LockRole::Followed(&locked), options, &[set(1, "13.0")]);
    assert_eq!(decide(DEFAULT), "reuse 1");
    assert!(decide(LOCKED).starts_with("refuse: it has CUDA 13.0, and driver 550 needs CUDA 12"));
}

#[test]
fn install_changes_an_entry_as_little_as_it_can() {
    let decide = |releases: &[&str], needs: &Needs, options, sets: &[_]| {
        let change = change(releases, needs, &EntryOptions::default());
        decide(needs, LockRole::Updated(&change), options, sets)
    };
    let (cudart, more) = (needs(&["cudart"], "*"), needs(&["cudart", "nvrtc"], "*"));

    assert_eq!(decide(&["12.6"], &cudart, LOCKED, &[set(1, "12.6")]), "reuse 1");
    assert_eq!(decide(&["12.6", "13.0"], &cudart, LOCKED, &[]), "fetch locked 13.0");
    assert_eq!(decide(&["12.6"], &more, LOCKED, &[]), "refuse: it lacks nvrtc");
    assert_eq!(
        decide(&["12.6"], &more, DEFAULT, &[]),
        "ask for cudart nvrtc of 12, 12.6, keep 1, or take []"
    );

    // An upgrade may move the only entry to another major, but not one of several.
    assert_eq!(
        decide(&["12.6"], &cudart, UPGRADE, &[]),
        "ask for cudart of 13, keep 0, or take []"
    );
    assert!(decide(&["11.8", "12.6"], &cudart, UPGRADE, &[]).starts_with("ask for cudart of 12,"));
}

#[test]
fn a_first_lock_takes_over_only_a_set_that_can_be_checked() {
    let (cudart, change) = (needs(&["cudart"], "*"), EntryChange::default());
    let in_use = StoredSet { is_in_use: true, ..set(1, "12.6") };
    let unchecked = StoredSet { can_be_verified: false, ..in_use.clone() };

    let decide = |set| decide(&cudart, LockRole::Updated(&change), DEFAULT, &[set]);
    assert_eq!(decide(in_use), "ask for cudart of 12, 12.6, keep 1, or take [1]");
    assert_eq!(decide(unchecked), "ask for cudart of 12, 12.6, keep 1, or take []");
    assert_eq!(decide(set(1, "12.6")), "ask for cudart of 13, keep 0, or take [1]");
}

#[test]
fn another_major_replaces_an_entry_only_if_no_build_can_take_that_entry() {
    let twelve = needs(&["cudart"], "12");
    let replaced = |releases: &[&str], options| change(releases, &twelve, &options).replaced_majors;
    let by_flag = EntryOptions::default();
    let by_feature = EntryOptions { needs_of_selection: twelve.clone(), ..by_flag.clone() };
    let by_table = EntryOptions { needs_of_every_build: twelve.clone(), ..by_feature.clone() };
    let with_add = EntryOptions { keeps_other_majors: true, ..by_flag.clone() };

    assert_eq!(replaced(&["13.0"], by_flag.clone()), [Some(13)]);
    assert_eq!(replaced(&["11.8", "13.0"], by_table), [Some(13), Some(11)]);
    assert_eq!(replaced(&["12.6", "13.0"], by_flag.clone()), [Some(12)]);
    assert_eq!(replaced(&["11.8", "13.0"], by_flag), []);
    assert_eq!(replaced(&["13.0"], by_feature), []);
    assert_eq!(replaced(&["13.0"], with_add), []);
}

#[test]
fn a_name_is_dropped_only_if_it_is_locked_and_not_needed() {
    let mut lock = Lock::default();
    let (names, added) = (strings(&["cudart", "static cufft"]), strings(&["static cufft"]));
    lock.insert(&Platform::native().key(), LockedSet { names, added, ..entry("12.6") });

    let drop = |names: &[&str]| {
        let options = EntryOptions { dropped: strings(names), ..EntryOptions::default() };
        EntryChange::new(&lock, &Platform::native(), &needs(&["cudart"], "*"), &options)
    };
    assert_eq!(drop(&[]).unwrap().added, ["static cufft"]);
    assert_eq!(drop(&["cufft"]).unwrap().carried_names, ["cudart"]);
    assert!(drop(&["cudart"]).unwrap_err().to_string().contains("the project needs it"));
    assert!(drop(&["nvrtc"]).unwrap_err().to_string().contains("has no `nvrtc`"));
}
