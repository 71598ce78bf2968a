//! Run-time loads of cudarc and ort, told by the build's features or by the artifact's strings.

use super::Load;
use crate::audit::Case;
use crate::helper::catalog::{self, KNOWN_MAJORS, Role};
use crate::helper::text::push_new;
use crate::project::clients::{CUDARC_MODULES, Module};
use std::ffi::OsString;

/// From the message that cudarc panics with.
const CUDARC_MARK: &str = "Unable to dynamically load the \"";
/// What the static runtime and the lazy driver open.
const DRIVER: &str = "libcuda.so.1";

pub fn of_artifact(case: &Case<'_>, declared: &[Load]) -> Vec<Load> {
    if crate::audit::is_vendors(&case.subject.path) {
        return Vec::new();
    }
    let driver = Load {
        names: vec![DRIVER.into()],
        is_quiet: true,
        evidence: Some(DRIVER.to_owned()),
        ..Load::default()
    };
    [cudarc(case), ort(case, declared), vec![driver]].concat()
}

/// A feature alone proves nothing, since cudarc opens a library at its first use. The linker
/// keeps a function's name only if the program can call it.
fn cudarc(case: &Case<'_>) -> Vec<Load> {
    let root = case.process.root();
    let known = case.subject.facts.as_ref().map(|facts| facts.clients.cudarc.as_ref());
    let (modules, majors): (Vec<&Module>, Vec<u32>) = match known {
        Some(Some(cudarc)) if !cudarc.is_linked => {
            (cudarc.modules.clone(), cudarc.cuda.map(|cuda| cuda.major()).into_iter().collect())
        }
        None if root.mentions(CUDARC_MARK) && root.mentions("cudarc") => {
            (CUDARC_MODULES.iter().collect(), Vec::new())
        }
        _ => return Vec::new(),
    };
    let majors = if majors.is_empty() { KNOWN_MAJORS.into_iter().rev().collect() } else { majors };
    let is_dll = root.pe().is_some();
    let load = |module: &Module| {
        let spec = catalog::by_name(module.library)?;
        let names = cudarc_names(
            if is_dll && spec.role == Role::Driver { spec.dll_stem() } else { spec.name },
            &majors,
            is_dll,
        );
        let abi = spec.abi_in(majors[0]).or(spec.known_abis().last().copied());
        let soname = OsString::from(spec.file_name(abi, is_dll));
        let aside = if names.contains(&soname) {
            String::new()
        } else {
            format!("; it never tries {}, so use its `dynamic-linking` feature", soname.display())
        };
        Some(Load {
            usual_name: Some(soname).filter(|soname| names.contains(soname)),
            reason: Some(format!(
                "cudarc's `{}` module opens it, trying {} names from {}{aside}",
                module.name,
                names.len(),
                names[0].display()
            )),
            names,
            is_required: true,
            ..Load::default()
        })
    };
    modules
        .into_iter()
        .filter(|module| module.prefixes.iter().any(|prefix| root.mentions(prefix)))
        .filter_map(load)
        .collect()
}

/// The names of cudarc 0.19, in its order. Those with a minor version are left out: no release has one.
fn cudarc_names(stem: &str, majors: &[u32], is_dll: bool) -> Vec<OsString> {
    let own = || majors.iter().map(u32::to_string);
    let fixed = |numbers: &'static [&str]| numbers.iter().map(|number| number.to_string());
    let mut names = Vec::new();
    if is_dll {
        let tags = own()
            .chain(fixed(&["10", "11", "12"]))
            .chain(own().map(|major| format!("{major}0_0")))
            .chain(fixed(&["9"]));
        let all = [format!("{stem}.dll"), format!("{stem}64.dll")]
            .into_iter()
            .chain(tags.map(|tag| format!("{stem}64_{tag}.dll")));
        all.for_each(|name| push_new(&mut names, name.into()));
    } else {
        let numbered = own()
            .chain(fixed(&["12", "11", "10", "9", "1"]))
            .map(|number| format!("lib{stem}.so.{number}"));
        [format!("lib{stem}.so")]
            .into_iter()
            .chain(numbered)
            .for_each(|name| push_new(&mut names, name.into()));
    }
    names
}

fn ort(case: &Case<'_>, declared: &[Load]) -> Vec<Load> {
    let Some(ort) = case.subject.facts.as_ref().and_then(|facts| facts.clients.ort) else {
        return Vec::new();
    };
    let is_runtime = |name: &OsString| {
        name.to_str().and_then(catalog::identify).is_some_and(|spec| spec.name == "onnxruntime")
    };
    if case.with_stem("onnxruntime").next().is_some()
        || declared.iter().flat_map(|load| &load.names).any(is_runtime)
    {
        return Vec::new();
    }
    let is_dll = case.process.root().pe().is_some();
    let file = |stem: &str| if is_dll { format!("{stem}.dll") } else { format!("lib{stem}.so") };
    let beside = |stem: &str| if is_dll { file(stem).into() } else { case.beside(0, &file(stem)) };
    if ort.is_dynamic {
        // With a file name of its own, the program probably passes a path to `ort::init_from`.
        let names_its_own = case.process.root().mentions(&file("onnxruntime"));
        let reason = "ort's `load-dynamic` feature opens it, unless the program calls `ort::init_from` or ORT_DYLIB_PATH is set";
        let names = vec![beside("onnxruntime"), file("onnxruntime").into()];
        return vec![Load {
            usual_name: names.last().cloned(),
            names,
            is_required: !names_its_own,
            reason: Some(reason.to_owned()),
            ..Load::default()
        }];
    }
    let providers =
        [("shared", ort.uses_cuda), ("cuda", ort.uses_cuda), ("tensorrt", ort.uses_tensorrt)];
    let load = |(provider, _): (&str, bool)| Load {
        names: vec![beside(&format!("onnxruntime_providers_{provider}"))],
        is_required: true,
        reason: Some("ort opens its providers beside the program".to_owned()),
        ..Load::default()
    };
    providers.into_iter().filter(|(_, is_used)| *is_used).map(load).collect()
}
