//! Run-time loads of cudarc and ort, told by the build's features or by the artifact's strings.

use crate::clients::{CUDARC_MODULES, Clients, Module};
use crate::helper::catalog::{self, KNOWN_MAJORS, LibrarySpec, Role};
use crate::helper::discover::release::strings_from;
use crate::helper::text::push_unique;
use crate::loader::Object;
use crate::run_time_load::RunTimeLoad;
use cudalink_build::Version;
use memchr::memmem;
use std::ffi::OsString;

/// A built file, as far as a client crate's run-time loads depend on it.
#[derive(Debug)]
pub struct ClientArtifact<'a> {
    pub object: &'a Object,
    /// What it puts before a file name to open a file beside itself, such as `$ORIGIN/`.
    pub own_dir: OsString,
    /// The libraries that it links, or is known to open anyway.
    pub libraries: Vec<&'static LibrarySpec>,
}

/// `clients` is `None` for a file that was not built here.
pub fn run_time_loads(
    clients: Option<&Clients>,
    artifact: &ClientArtifact<'_>,
) -> Vec<RunTimeLoad> {
    [cudarc(clients, artifact.object), ort(clients, artifact)].concat()
}

/// A feature alone proves nothing, since cudarc opens a library at its first use. The linker
/// keeps a function's name only if the program can call it.
fn cudarc(clients: Option<&Clients>, root: &Object) -> Vec<RunTimeLoad> {
    let known = clients.map(|clients| clients.cudarc.as_ref());
    let (modules, major, release): (Vec<&Module>, _, _) = match known {
        Some(Some(cudarc)) if !cudarc.is_linked => {
            (cudarc.modules.clone(), cudarc.cuda.map(|cuda| cuda.major()), cudarc.release)
        }
        None if root.mentions(&cudarc_mark()) && root.mentions("cudarc") => {
            (CUDARC_MODULES.iter().collect(), cudarc_major(root), cudarc_release(root))
        }
        _ => return Vec::new(),
    };
    let majors = major.map_or(KNOWN_MAJORS.into_iter().rev().collect(), |major| vec![major]);
    let is_dll = root.pe().is_some();
    let load = |module: &Module| {
        let spec = catalog::by_name(module.library)?;
        let names = cudarc_names(
            if is_dll && spec.role == Role::Driver { spec.dll_stem() } else { spec.name },
            &majors,
            release,
            is_dll,
        );
        let abi = spec.abi_in(majors[0]).or(spec.known_abis().last().copied());
        let soname = OsString::from(spec.file_name(abi, is_dll));
        let aside = if names.contains(&soname) {
            String::new()
        } else {
            format!(
                "; it never tries {}, so use its `dynamic-linking` feature or a later cudarc",
                soname.display()
            )
        };
        Some(RunTimeLoad {
            usual_name: Some(soname).filter(|soname| names.contains(soname)),
            reason: Some(format!(
                "cudarc's `{}` module opens it, trying {} names from {}{aside}",
                module.name,
                names.len(),
                names[0].display()
            )),
            names,
            is_required: true,
            cuda_major: major,
            ..RunTimeLoad::default()
        })
    };
    modules
        .into_iter()
        .filter(|module| module.prefixes.iter().any(|prefix| root.mentions(prefix)))
        .filter_map(load)
        .collect()
}

/// From the message that cudarc panics with. It is put together here so that this program lacks it.
fn cudarc_mark() -> String {
    "Unable_to_dynamically_load_the_\"".replace('_', " ")
}

/// Soon after that message come the pointer width and the CUDA release, as in `64129`.
fn cudarc_major(root: &Object) -> Option<u32> {
    let near = root
        .binary
        .read_only_data()
        .into_iter()
        .find_map(|data| data.get(memmem::find(data, cudarc_mark().as_bytes())?..))?;
    near.windows(5).take(1024).find_map(|text| match *text {
        [b'6', b'4', b'1', units @ b'1'..=b'9', b'0'..=b'9'] => Some(u32::from(units - b'0') + 10),
        _ => None,
    })
}

/// From the source paths in its panic messages.
fn cudarc_release(root: &Object) -> Option<Version> {
    let data = root.binary.read_only_data();
    let mut paths = data.into_iter().flat_map(|data| strings_from(data, b"cudarc-", memmem::find));
    paths.find_map(|path| Version::leading(path.strip_prefix("cudarc-")?))
}

/// The names that cudarc tries, in its order. Those with a minor version are left out: no release has one.
fn cudarc_names(
    stem: &str,
    majors: &[u32],
    release: Option<Version>,
    is_dll: bool,
) -> Vec<OsString> {
    let own = || majors.iter().map(u32::to_string);
    let since = |number: &str| match (number, is_dll) {
        ("12", _) | ("9", false) => [0, 19, 2],
        ("11", true) => [0, 18, 1],
        ("1", _) => [0, 13, 0],
        _ => [0; 3],
    };
    let is_tried =
        |number: &&&str| release.is_none_or(|release| release >= Version::new(&since(number)));
    let fixed =
        |numbers: &'static [&str]| numbers.iter().filter(is_tried).map(|number| number.to_string());
    let mut names = Vec::new();
    if is_dll {
        let tags = own()
            .chain(fixed(&["10", "11", "12"]))
            .chain(own().map(|major| format!("{major}0_0")))
            .chain(fixed(&["9"]));
        let all = [format!("{stem}.dll"), format!("{stem}64.dll")]
            .into_iter()
            .chain(tags.map(|tag| format!("{stem}64_{tag}.dll")));
        all.for_each(|name| push_unique(&mut names, name.into()));
    } else {
        let numbered = own()
            .chain(fixed(&["12", "11", "10", "9", "1"]))
            .map(|number| format!("lib{stem}.so.{number}"));
        [format!("lib{stem}.so")]
            .into_iter()
            .chain(numbered)
            .for_each(|name| push_unique(&mut names, name.into()));
    }
    names
}

fn ort(clients: Option<&Clients>, artifact: &ClientArtifact<'_>) -> Vec<RunTimeLoad> {
    let Some(ort) = clients.and_then(|clients| clients.ort) else { return Vec::new() };
    if artifact.libraries.contains(&&catalog::ONNXRUNTIME) {
        return Vec::new();
    }
    let is_dll = artifact.object.pe().is_some();
    let file = |stem: &str| if is_dll { format!("{stem}.dll") } else { format!("lib{stem}.so") };
    let beside = |stem: &str| {
        if is_dll {
            file(stem).into()
        } else {
            OsString::from_iter([&*artifact.own_dir, file(stem).as_ref()])
        }
    };
    if ort.is_dynamic {
        // With a file name of its own, the program probably passes a path to `ort::init_from`.
        let names_its_own = artifact.object.mentions(&file("onnxruntime"));
        let reason = "ort's `load-dynamic` feature opens it, unless the program calls `ort::init_from` or ORT_DYLIB_PATH is set";
        let names = vec![beside("onnxruntime"), file("onnxruntime").into()];
        return vec![RunTimeLoad {
            usual_name: names.last().cloned(),
            names,
            is_required: !names_its_own,
            reason: Some(reason.to_owned()),
            ..RunTimeLoad::default()
        }];
    }
    let providers =
        [("shared", ort.uses_cuda), ("cuda", ort.uses_cuda), ("tensorrt", ort.uses_tensorrt)];
    let load = |(provider, _): (&str, bool)| RunTimeLoad {
        names: vec![beside(&format!("onnxruntime_providers_{provider}"))],
        is_required: true,
        reason: Some("ort opens its providers beside the program".to_owned()),
        ..RunTimeLoad::default()
    };
    providers.into_iter().filter(|(_, is_used)| *is_used).map(load).collect()
}
