//! Installs a compiler, and records it in the lock.

use super::installed::InstalledCompiler;
use super::request::{CompilerRequest, is_glibc_too_new};
use crate::helper::host::Host;
use crate::helper::store::lock::{LockedCompiler, LockedPackage};
use crate::helper::util::platform::Platform;
use crate::project::cargo::{CargoFlags, config};
use crate::provision::install::{Refusal, describe_download, locking};
use crate::provision::tools::{CondaTool, MatchSpec, Offer, PackageTool, ToolContext};
use crate::provision::{LockedStore, locate_store, sets};
use crate::util::error::Failure;
use crate::util::events;
use crate::util::text::stable_hash;
use anyhow::{Context, Result, bail};
use indicatif::DecimalBytes;
use itertools::Itertools;
use std::path::Path;

/// Returns the compiler for a request, after installing it if need be. If the file at `lock_path`
/// names the compiler's packages, only those will do. With `--locked` it must name them.
pub fn find_or_install(
    host: &Host,
    flags: &CargoFlags,
    request: &CompilerRequest,
    lock_path: Option<&Path>,
) -> Result<InstalledCompiler> {
    let locked = match lock_path {
        Some(path) => locked_packages(path, request, flags)?,
        None => None,
    };
    match find(host, request, locked.as_deref())? {
        Some(compiler) => Ok(compiler),
        None => install(host, flags, request, locked),
    }
}

/// Makes the lock at `path` name the compiler for a request, and installs that compiler if this
/// machine needs it. The lock keeps the packages that it has, unless `upgrade` is set.
///
/// A failure is only a warning on a machine that needs no such compiler or has no tool to get it with.
/// Its user may build in a container or with zig.
pub fn lock(
    host: &Host,
    flags: &CargoFlags,
    request: &CompilerRequest,
    path: &Path,
    upgrade: bool,
) -> Result<()> {
    let Err(error) = lock_and_install(host, flags, request, path, upgrade) else { return Ok(()) };
    if is_glibc_too_new(host, request.glibc)
        && find_tool(&native_host(host), flags, request).is_ok()
    {
        return Err(error);
    }
    events::warning(format!("going on without {}: {error:#}", title(request)));
    Ok(())
}

fn lock_and_install(
    host: &Host,
    flags: &CargoFlags,
    request: &CompilerRequest,
    path: &Path,
    upgrade: bool,
) -> Result<()> {
    let packages = match locked_packages(path, request, flags)? {
        Some(packages) if !upgrade => packages,
        _ => {
            let native = native_host(host);
            let offers = resolve(&find_tool(&native, flags, request)?, request)?;
            offers.into_iter().map(|offer| offer.package).sorted().collect()
        }
    };

    // Some tools tell a package's hash only once they have fetched it.
    let is_needed = is_glibc_too_new(host, request.glibc);
    let packages = match find(host, request, Some(&packages))? {
        None if is_needed || !packages.iter().all(LockedPackage::is_file) => {
            install(host, flags, request, Some(packages))?.description.packages
        }
        _ => packages,
    };

    if flags.is_locked() {
        return Ok(());
    }
    locking::edit(host, path, |lock| {
        lock.compilers.retain(|name, _| !request.replaces(name));
        lock.compilers.insert(request.name(), LockedCompiler { packages });
        Ok(())
    })
}

/// Reads the packages that a lock has for a request. Fails if it has none, and must not change.
fn locked_packages(
    path: &Path,
    request: &CompilerRequest,
    flags: &CargoFlags,
) -> Result<Option<Vec<LockedPackage>>> {
    match locking::read_or_empty(path)?.compilers.remove(&request.name()) {
        None if flags.is_locked() => {
            let why = format!("it has no compiler for glibc {}", request.glibc);
            bail!(Refusal::LockMustChange(why).to_failure())
        }
        compiler => Ok(compiler.map(|compiler| compiler.packages)),
    }
}

/// Finds the installed compiler with these packages, or else any that was installed for the request.
fn find(
    host: &Host,
    request: &CompilerRequest,
    packages: Option<&[LockedPackage]>,
) -> Result<Option<InstalledCompiler>> {
    let mut all = InstalledCompiler::all_in(&locate_store(host)?).into_iter();
    Ok(all.find(|compiler| match packages {
        Some(packages) => compiler.description.packages == packages,
        None => compiler.description.name == request.name(),
    }))
}

/// Installs these packages, or else the newest that answer the request.
fn install(
    host: &Host,
    flags: &CargoFlags,
    request: &CompilerRequest,
    packages: Option<Vec<LockedPackage>>,
) -> Result<InstalledCompiler> {
    let native = native_host(host);
    let tool = find_tool(&native, flags, request)?;
    let offers = match packages {
        Some(all) => all.into_iter().map(|package| Offer { package, bytes: None }).collect(),
        None => resolve(&tool, request)?,
    };

    let store = locate_store(host)?;
    let staged = LockedStore::acquire(&store)?.stage()?;
    events::status("Installing", describe_download(&offers));
    let wanted = offers.into_iter().map(|offer| offer.package).collect_vec();
    let packages = tool.fetch(&wanted, &staged)?;

    let hash = stable_hash(packages.iter().map(|package| &package.sha256).join(" "));
    let dir = store.compilers_dir().join(format!("{}-{hash}", request.name()));
    let triple = format!("{}-conda-linux-gnu", request.platform.arch.name());
    let compiler = InstalledCompiler::describe(&staged.dir, request.name(), triple, packages)?;
    make_output_independent(&compiler)?;

    // Another command may have installed the same packages meanwhile.
    let locked = LockedStore::acquire(&store)?;
    if !dir.exists() {
        locked.publish(&staged, &dir)?;
    }
    let size = DecimalBytes(sets::total_file_size(&dir));
    events::notice("Installed", format!("{}, {size}", title(request)));
    Ok(InstalledCompiler { dir, ..compiler })
}

/// Changes a compiler so that what it links loads nothing from the compiler's directory.
fn make_output_independent(compiler: &InstalledCompiler) -> Result<()> {
    // conda-forge's `specs` differs from gcc's built-in one by adding the environment to the rpath.
    // Without `libstdc++.so`, the linker takes the static archive, and no system's copy is too old.
    let runtime_dir = compiler.runtime_dir()?;
    for name in ["specs", "libstdc++.so"] {
        let path = runtime_dir.join(name);
        if path.symlink_metadata().is_ok() {
            fs_err::remove_file(path)?;
        }
    }
    Ok(())
}

/// Returns a host for this machine's platform, on which the compiler runs even in a cross build.
fn native_host(host: &Host) -> Host {
    let mut native = host.with_empty_cache();
    native.platform = Platform::native();
    native
}

fn find_tool<'a>(
    native: &'a Host,
    flags: &CargoFlags,
    request: &CompilerRequest,
) -> Result<CondaTool<'a>> {
    let problem = format!("cannot install {}", title(request));
    if config::is_offline(flags)? {
        bail!(Failure::new(problem + " offline", Refusal::Offline.to_failure().help()));
    }
    let context = ToolContext { host: native, is_offline: false, is_quiet: flags.verbosity.quiet };
    CondaTool::find(context).context(problem)
}

/// Chooses the packages: gcc's, and the newest glibc that is no later than the request's.
fn resolve(tool: &CondaTool<'_>, request: &CompilerRequest) -> Result<Vec<Offer>> {
    let platform = request.platform.conda_name();
    let specs = [
        MatchSpec {
            version: format!(">={},<{}", request.gcc, request.gcc + 1),
            ..MatchSpec::any(format!("gxx_impl_{platform}"))
        },
        MatchSpec {
            version: format!("<={}", request.glibc),
            ..MatchSpec::any(format!("sysroot_{platform}"))
        },
    ];
    events::status("Resolving", specs.iter().join(" "));
    tool.solve_specs(&specs).with_context(|| format!("cannot install {}", title(request)))
}

fn title(request: &CompilerRequest) -> String {
    format!("gcc {} for glibc {}", request.gcc, request.glibc)
}
