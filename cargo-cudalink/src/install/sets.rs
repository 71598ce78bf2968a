//! Reusing an installed set that has what is asked, or else making a new one.

use super::{installer, releases};
use crate::cargo::CargoFlags;
use crate::error::Failure;
use crate::helper::catalog::{CUDART, HEADERS, Role};
use crate::helper::config::{LibraryRequest, Needs};
use crate::helper::discover::remedy::PackageRequest;
use crate::helper::discover::sources::{InstalledSets, read_names, write_names};
use crate::helper::discover::{Installation, Search, Selection, release};
use crate::helper::host::Host;
use crate::helper::text::join;
use crate::home::Home;
use crate::requirements::{ProjectRequirements, needs_of_names};
use crate::terminal;
use anyhow::{Context, Result, bail};
use cudalink_build::{Requirement, Version};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Debug)]
pub struct Outcome {
    pub set: PathBuf,
    pub selection: Selection,
    pub is_new: bool,
}

/// The toolkit of a set that is installed already.
#[derive(Debug)]
struct EarlierToolkit {
    release: Version,
    /// What the set was installed for.
    needs: Needs,
}

pub fn install(requirements: &ProjectRequirements, flags: &CargoFlags) -> Result<Outcome> {
    let host = &requirements.host;
    if let Some(why) = host.target.why_no_cuda() {
        let problem = format!("there is no CUDA for {}: {why}", host.target.triple);
        bail!(Failure::new(problem, "name another platform with --target"));
    }
    let mut needs = releases::install_requirements(requirements)?;

    let home = Home::lock(host)?;
    let installed = InstalledSets::of(host).context("there is no home directory")?;
    let mut sets = installed.list(host);
    sets.retain(|set| read_names(set).is_ok());
    releases::match_toolkit_at_hand(host, &mut needs);

    for set in &sets {
        if let Ok(selection) = choose_in(host, set, &needs) {
            return Ok(Outcome { set: set.clone(), selection, is_new: false });
        }
    }

    // A build takes its toolkit libraries from one set, so a new set also has those of the last
    // one.
    let mut contents = needs.clone();
    if let Some(earlier) =
        sets.iter().find_map(|set| EarlierToolkit::if_compatible(host, set, &needs))
    {
        earlier.add_to(&mut contents);
    }

    let set = installed.next_dir(host);
    home.publish(&set, |staged| fill(host, flags, &contents, staged))?;
    Ok(Outcome { selection: choose_in(host, &set, &needs)?, set, is_new: true })
}

fn fill(host: &Host, flags: &CargoFlags, needs: &Needs, dir: &Path) -> Result<()> {
    let major = releases::major_to_install(host, needs)?;
    let mut packages = PackageRequest::for_all(needs);
    // The runtime's own wheel has headers that include those of two other wheels.
    if needs.requests.iter().any(|request| *request.spec == CUDART) {
        packages.components.push(&HEADERS);
    }
    let wheels = packages.wheel_set(major, &needs.cuda);
    if !flags.verbosity.quiet {
        terminal::status("Installing", wheels.join(" "));
    }

    installer::fetch(host, flags, &wheels, dir)?;
    choose_in(host, dir, needs)
        .context("the wheels do not hold what was asked for, so nothing was changed")?;

    let mut names = Vec::from_iter(needs.requests.iter().map(LibraryRequest::to_string));
    names.extend(needs.tool_names().into_iter().map(str::to_owned));
    Ok(write_names(dir, &names)?)
}

/// What a build would choose if this set were all there is.
fn choose_in(host: &Host, set: &Path, needs: &Needs) -> Result<Selection> {
    let variables = [("CUDALINK_ROOT".into(), set.into())];
    let alone = Host::new(variables, host.target.clone(), host.project_dir.clone());
    let search = Search::run(&alone, needs)?;

    match search.selection {
        Some(selection) if selection.installation.is_some() => Ok(selection),
        _ => bail!(join(search.rejected.iter().flat_map(|attempt| &attempt.reasons), "; ")),
    }
}

impl EarlierToolkit {
    fn if_compatible(host: &Host, set: &Path, wanted: &Needs) -> Option<Self> {
        // A framework pins its own CUDA, which need not be that set's.
        let serves = |release: &Version| {
            let mut requests = wanted.requests.iter();
            wanted.cuda.matches(*release)
                && requests.all(|it| it.spec.is_from_nvidia() && releases::may_be_in(it, *release))
        };
        let installed = release::releases(host, &Arc::new(Installation::wheels(host, "", set)));

        let needs = needs_of_names(&read_names(set).ok()?).ok()?;
        Some(Self { release: installed.into_iter().find(serves)?, needs })
    }

    /// Add-ons are left out. They are large, and serve from the set that they are in.
    fn add_to(self, needs: &mut Needs) {
        needs.cuda.narrow(&Requirement::within(self.release));
        for name in self.needs.tool_names() {
            needs.add_tool(name);
        }

        for request in self.needs.requests {
            let is_asked_anew = needs.requests.iter().any(|new| new.spec == request.spec);
            if request.spec.role != Role::AddOn && !is_asked_anew {
                needs.requests.push(request);
            }
        }
    }
}

/// A warning, if a build with these needs would not use what was just installed.
pub fn why_builds_may_differ(host: &Host, needs: &Needs, installed: &Selection) -> Option<String> {
    let search = Search::run(host, needs).ok()?;
    let Some(chosen) = search.selection else {
        return Some(format!("builds will not look there, because {}", search.restriction?));
    };

    let other = chosen.cuda.filter(|release| Some(*release) != installed.cuda)?;
    Some(format!("builds here find CUDA {other} first; `cuda-version` decides which they take"))
}
