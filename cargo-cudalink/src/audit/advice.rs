//! For a library that does not resolve: where it was looked for, where it is, and what to do.

use super::{Case, InstallationIndex};
use crate::helper::catalog::{Abi, FileName, Role};
use crate::helper::host::files::{dir_of, name_of};
use crate::helper::text::{push_unique, shell_word};
use crate::loader::{LoaderKind, ObjectId, Request, Via, is_extension};
use crate::text::{display_path, some_of};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct Advice {
    pub notes: Vec<String>,
    pub help: String,
}

pub fn for_miss(case: &Case<'_>, request: &Request, installations: &InstallationIndex) -> Advice {
    let mut notes = Vec::new();
    let name = name_of(request.name.as_ref());
    let searched = case.process.searched(request);
    let mut places = Vec::new();
    for place in &searched {
        let is_plain = matches!(place.via, Via::Cache | Via::Default);
        push_unique(
            &mut places,
            format!(
                "{}{}",
                display_path(case.readable_path(&place.dir)),
                if is_plain { String::new() } else { format!(" ({})", place.via.name()) }
            ),
        );
        if let Ok(target) = place.dir.join(&*name).read_link() {
            notes.push(format!(
                "{} is a symlink to {}, which leads nowhere",
                display_path(place.dir.join(&*name)),
                target.display()
            ));
        }
    }
    notes.extend((!places.is_empty()).then(|| format!("searched {}", some_of(places, 12))));

    let installed = installations
        .for_object(case.process.root())
        .map(|installations| installations.dirs_for(&name));
    notes.extend(installed.as_ref().err().map(|cause| {
        format!(
            "cannot look for other copies: {}",
            cause.to_string().lines().next().unwrap_or_default()
        )
    }));
    let dirs = [nearby_dirs(case), installed.unwrap_or_default()].concat();
    let copy = find_copy(case, request, &dirs);
    match &copy {
        Some(copy) => notes.push(format!(
            "it is in {}{}",
            display_path(case.readable_path(dir_of(copy))),
            why_unreached(case, request, dir_of(copy))
        )),
        None => notes.extend(other_release(case, &name, &dirs)),
    }
    let emitter = case
        .subject
        .facts
        .iter()
        .flat_map(|facts| &facts.dependency_rpaths)
        .find(|(_, dir)| Some(&**dir) == copy.as_deref().map(dir_of));
    if let Some((dependency, dir)) = emitter.filter(|(_, dir)| {
        !case.process.own_search_dirs(ObjectId::ROOT).iter().any(|place| place.dir == *dir)
    }) {
        notes.push(format!("the crate `{dependency}` asked for that rpath, but cargo does not pass a dependency's linker arguments on"));
        return Advice { notes, help: build_script_for(case, dependency, &name, dir) };
    }
    Advice { notes, help: help(case, &name, copy.as_deref()) }
}

/// Directories that the build, the process or the caller knows of, likeliest first.
pub fn nearby_dirs(case: &Case<'_>) -> Vec<PathBuf> {
    let process = &case.process;
    let mut dirs: Vec<PathBuf> = Vec::new();
    for facts in case.subject.facts.iter() {
        let chosen = facts
            .receipts
            .iter()
            .flat_map(|receipt| &receipt.libraries)
            .filter_map(|entry| entry.path.as_deref());
        dirs.extend(chosen.map(|path| dir_of(path).to_owned()));
        dirs.extend(
            facts
                .dependency_rpaths
                .iter()
                .map(|(_, dir)| dir.clone())
                .chain(facts.link_dirs.iter().cloned()),
        );
    }
    for (index, loaded) in
        process.objects_with_ids().filter(|(index, _)| !case.is_from_system(*index))
    {
        dirs.extend(
            process
                .own_search_dirs(index)
                .iter()
                .map(|place| place.dir.clone())
                .chain([loaded.origin.clone()]),
        );
    }
    dirs.extend(
        ["lib", "../lib", "deps"].map(|near| process.objects[ObjectId::ROOT].origin.join(near)),
    );
    let variable = std::env::var_os(if process.loader_kind() == LoaderKind::Windows {
        "PATH"
    } else {
        "LD_LIBRARY_PATH"
    });
    dirs.extend(variable.iter().flat_map(std::env::split_paths).filter(|dir| dir.is_absolute()));
    let mut seen = rustc_hash::FxHashSet::default();
    dirs.retain(|dir| seen.insert(dir.clone()));
    dirs
}

/// The first usable file in `dirs` that would meet a request.
pub fn find_copy(case: &Case<'_>, request: &Request, dirs: &[PathBuf]) -> Option<PathBuf> {
    let load = case
        .loads
        .get(&request.group)
        .filter(|_| request.kind == crate::loader::RequestKind::Opened);
    let names: Vec<&OsString> =
        [&request.name].into_iter().chain(load.into_iter().flat_map(|load| &load.names)).collect();
    let files = case.process.files();
    let is_usable = |path: &PathBuf| {
        files.object(path).is_some_and(|object| {
            object.binary.platform() == case.process.root().binary.platform()
                && !super::rules::is_stub(&object)
        })
    };
    let in_dir = |dir: &PathBuf, name: &OsString| match case.process.loader_kind() {
        LoaderKind::Windows => files
            .list(dir)
            .into_iter()
            .find(|own| own.eq_ignore_ascii_case(name))
            .map(|own| dir.join(own)),
        _ => Some(dir.join(Path::new(name).file_name()?)),
    };
    dirs.iter().flat_map(|dir| names.iter().filter_map(|name| in_dir(dir, name))).find(is_usable)
}

fn why_unreached(case: &Case<'_>, request: &Request, dir: &Path) -> String {
    let (process, files) = (&case.process, case.process.files());
    let is_listed = |owner: &ObjectId| {
        process
            .own_search_dirs(*owner)
            .iter()
            .any(|place| files.real(&place.dir) == files.real(dir))
    };
    let Some(owner) = process
        .chain(request.requester)
        .into_iter()
        .find(is_listed)
        .filter(|owner| *owner != request.requester)
    else {
        return String::new();
    };
    let (owner_name, requester) = (process.name_of(owner), process.name_of(request.requester));
    if process.objects[owner].object.runpath().is_some() {
        format!(", on {owner_name}'s RUNPATH, which libraries do not inherit")
    } else if process.objects[request.requester].object.runpath().is_some() {
        format!(
            ", on {owner_name}'s RPATH, which {requester} ignores because it has a RUNPATH of its own"
        )
    } else {
        format!(
            ", on {owner_name}'s RPATH, which a library opened at run time inherits only from an executable"
        )
    }
}

fn other_release(case: &Case<'_>, name: &str, dirs: &[PathBuf]) -> Option<String> {
    let wanted = FileName::parse(name)?;
    let is_other = |file: &OsString| {
        file.to_str().and_then(FileName::parse).is_some_and(|own| {
            own.has_stem(wanted.stem)
                && own.is_dll == wanted.is_dll
                && own.abi() != wanted.abi()
                && own.version.is_some()
        })
    };
    let other = dirs.iter().find_map(|dir| {
        Some(dir.join(case.process.files().list(dir).into_iter().filter(is_other).min()?))
    })?;
    Some(format!("another release is at {}", display_path(case.readable_path(&other))))
}

fn build_script_for(case: &Case<'_>, dependency: &str, name: &str, dir: &Path) -> String {
    let facts = case.subject.facts.as_ref();
    let package = facts.map_or("", |facts| &facts.package);
    let uses_cudalink = facts
        .is_some_and(|facts| facts.receipts.iter().any(|receipt| receipt.package == dependency));
    if uses_cudalink || FileName::parse(name).is_some_and(|name| name.is_in_catalog()) {
        return format!(
            "run `cargo cudalink init`, which gives {package} this build.rs: fn main() {{ cudalink_build::setup(); }}"
        );
    }
    let directive =
        format!("cargo::rustc-link-arg=-Wl,--disable-new-dtags,-rpath,{}", dir.display());
    format!(
        "give {package} this build.rs: fn main() {{ println!({:?}); }}",
        directive.replace('{', "{{").replace('}', "}}")
    )
}

fn help(case: &Case<'_>, name: &str, copy: Option<&Path>) -> String {
    let fix = format!(
        "for this file alone `cargo cudalink fix {}`",
        shell_word(&case.display_path(ObjectId::ROOT))
    );
    let parsed = FileName::parse(name);
    let spec = parsed.and_then(|name| name.family()).filter(|spec| spec.role != Role::Driver);
    let has_receipt =
        case.subject.facts.as_ref().is_some_and(|facts| {
            facts.receipts.iter().any(|receipt| receipt.package == facts.package)
        });
    let is_windows = case.process.loader_kind() == LoaderKind::Windows;
    let rebuild = if is_windows {
        "put the DLLs beside the program with `cargo cudalink bundle`"
    } else {
        "rebuild with `cudalink_build::setup()` to set the rpath"
    };
    match (spec, copy) {
        _ if is_extension(&case.process) => "in the package's __init__.py, pass its directory to `os.add_dll_directory`, and put that on PATH for what is opened at run time".to_owned(),
        _ if case.subject.wheel.is_some() => "set `rpath = \"wheel\"`, and audit where the packages that the wheel requires are installed".to_owned(),
        (_, Some(_)) if is_windows => format!("{rebuild}, or {fix}"),
        (_, Some(_)) if case.process.is_foreign_system() => "ship it with `cargo cudalink bundle`, or pass `--sysroot DIR` if the other machine has it".to_owned(),
        (Some(spec), Some(_)) if has_receipt => {
            format!("list `{}` under `link` or `load` in [package.metadata.cudalink] and keep the default rpath, or {fix}", spec.name)
        }
        (Some(_), Some(_)) => format!("set the rpath with `cudalink_build::setup()` (`cargo cudalink init` adds it), or {fix}"),
        (None, Some(copy)) => format!("link with `-Wl,--disable-new-dtags,-rpath,{}`, or {fix}", case.readable_path(dir_of(copy)).display()),
        (Some(spec), None) => {
            let major = parsed.and_then(|name| name.abi()).filter(|_| matches!(spec.abi, Abi::SameAsCuda));
            let major = major.or_else(|| case.cudnn_major()).or_else(|| case.own_name(case.with_stem("cudart").next()?)?.abi());
            let cuda = major.map_or(String::new(), |major| format!(" --cuda {major}"));
            format!("run `cargo cudalink install {}{cuda}`; then {rebuild}, or {fix}", spec.name)
        }
        (None, None) if is_windows => "put it beside the program".to_owned(),
        (None, None) => "install the package that has it, or add its directory to the rpath".to_owned(),
    }
}
