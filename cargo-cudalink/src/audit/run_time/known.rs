//! Run-time loads of vendors' libraries: the catalog's edges, with the names that each release tries.

use crate::audit::contents::cuda_major::marked_major;
use crate::audit::{Case, cudnn};
use crate::helper::catalog::{self, Abi, FileName, LibrarySpec, Need, Opens, Role};
use crate::helper::discover::release::strings_from;
use crate::helper::text::push_unique;
use crate::loader::{GroupId, ObjectId, RequestKind};
use crate::run_time_load::RunTimeLoad;
use cudalink_build::Version;
use std::ffi::OsString;

pub fn of(case: &Case<'_>, opener: ObjectId) -> Vec<RunTimeLoad> {
    let Some(name) = case.own_name(opener) else { return Vec::new() };
    catalog::opened_by(name).filter_map(|edge| load(case, opener, name, edge)).collect()
}

fn load(
    case: &Case<'_>,
    opener: ObjectId,
    name: FileName<'_>,
    edge: &Opens,
) -> Option<RunTimeLoad> {
    let is_required = match edge.need {
        Need::Always => true,
        Need::Optional | Need::Extra => false,
        Need::ByCalls(words) => calls(case, opener, words),
    };
    let spelled =
        if name.is_dll { edge.opened.to_owned() } else { format!("lib{}.so", edge.opened) };
    let load = RunTimeLoad {
        is_required,
        is_quiet: edge.need == Need::Extra,
        evidence: (edge.need != Need::Always).then_some(spelled),
        ..RunTimeLoad::default()
    };
    Some(match catalog::by_name(edge.opened) {
        Some(spec) => RunTimeLoad {
            names: library_names(case, opener, name, spec),
            is_quiet: spec.role == Role::Driver,
            ..load
        },
        None if edge.naming == catalog::Naming::BesideOpener => provider(case, opener, name, edge)?,
        None if cudnn::is_cudnn(name) => cudnn_part(case, opener, name, edge, load)?,
        None if edge.opened == "nvinfer_builder_resource" => {
            tensorrt_resource(case, opener, name, edge, load)?
        }
        None if edge.opened == "nvrtc-builtins" => RunTimeLoad {
            names: vec![
                builtins_by_code(case, opener, edge)
                    .or_else(|| named_in_strings(case, opener, name, edge.opened))?,
            ],
            evidence: None,
            ..load
        },
        None => RunTimeLoad {
            names: vec![
                if name.is_dll {
                    format!("{}.dll", edge.opened)
                } else {
                    format!("lib{}.so", edge.opened)
                }
                .into(),
            ],
            ..load
        },
    })
}

/// Whether the opener's users call one of its functions with such a word in its name.
fn calls(case: &Case<'_>, opener: ObjectId, words: &[&str]) -> bool {
    let process = &case.process;
    let library = &process.objects[opener].object;
    let has_word = |name: &&[u8]| {
        words.iter().any(|word| memchr::memmem::find(name, word.as_bytes()).is_some())
    };
    process.requests.iter().filter(|request| request.found() == Some(opener)).any(|request| {
        let caller = &process.objects[request.requester].object;
        if case.own_name(request.requester).is_some_and(|name| name.is_in_catalog()) {
            // A framework uses all of it.
            true
        } else if request.kind == RequestKind::Opened {
            // Who opens a library asks for its functions by name.
            library
                .exported_names()
                .into_iter()
                .filter(has_word)
                .any(|name| caller.mentions(&String::from_utf8_lossy(name)))
        } else {
            caller
                .imported_names()
                .into_iter()
                .filter(has_word)
                .any(|name| library.exports(&String::from_utf8_lossy(name)))
        }
    })
}

fn library_names(
    case: &Case<'_>,
    opener: ObjectId,
    name: FileName<'_>,
    spec: &LibrarySpec,
) -> Vec<OsString> {
    // A library that is linked already needs no search. Whether its major fits is another rule's matter.
    let linked = case.with_stem(spec.name).find(|index| {
        case.process.objects[*index].group == GroupId::START && cudnn::is_cudnn(name)
    });
    if let Some(soname) = linked.and_then(|index| case.process.objects[index].object.soname.clone())
    {
        return vec![soname];
    }
    let major = || match name.family().map(|family| family.abi) {
        Some(Abi::SameAsCuda) => name.abi(),
        _ if cudnn::is_cudnn(name) => case.cudnn_major(),
        _ => marked_major(&case.process.objects[opener].object, "cudart"),
    };
    let abis: Vec<u32> = match spec.abi {
        Abi::Own(known) => known.last().copied().into_iter().collect(),
        _ => major()
            .and_then(|major| spec.abi_in(major))
            .map_or_else(|| spec.known_abis().iter().rev().copied().collect(), |abi| vec![abi]),
    };
    abis.into_iter().map(|abi| spec.file_name(Some(abi), name.is_dll).into()).collect()
}

/// cuDNN 9 tries the full version, then shorter ones.
fn cudnn_part(
    case: &Case<'_>,
    opener: ObjectId,
    name: FileName<'_>,
    edge: &Opens,
    load: RunTimeLoad,
) -> Option<RunTimeLoad> {
    let major = name.abi()?;
    if name.is_dll {
        return Some(RunTimeLoad {
            names: vec![format!("{}64_{major}.dll", edge.opened).into()],
            ..load
        });
    }
    let release = cudnn::release(case, opener)
        .filter(|_| major >= 9)
        .map(|release| Version::new(&[release.parts(), &[0]].concat()[..3]));
    let versions = release
        .into_iter()
        .flat_map(|full| [full, full.truncated(2)])
        .chain([Version::new(&[major])]);
    let names: Vec<OsString> =
        versions.map(|version| format!("lib{}.so.{version}", edge.opened).into()).collect();
    Some(RunTimeLoad { usual_name: names.last().cloned(), names, ..load })
}

/// The file name with a stem that the opener's strings spell out.
fn named_in_strings(
    case: &Case<'_>,
    opener: ObjectId,
    name: FileName<'_>,
    stem: &str,
) -> Option<OsString> {
    let prefix = if name.is_dll { stem.to_owned() } else { format!("lib{stem}") };
    let object = &case.process.objects[opener].object;
    let is_file_name = |text: &&str| FileName::parse(text).is_some_and(|name| name.has_stem(stem));
    let search = || {
        let strings = object
            .binary
            .read_only_data()
            .into_iter()
            .flat_map(|data| strings_from(data, prefix.as_bytes(), memchr::memmem::find));
        strings
            .map(|text| text.trim_end_matches(['.', ',', ':']))
            .find(is_file_name)
            .map(str::to_owned)
    };
    object.remember(&format!("file name {stem}"), search).map(OsString::from)
}

/// The builtins' name lies megabytes into NVRTC's strings. On x86-64, `nvrtcVersion` tells the same
/// at once, as `movl $major, (%rdi)` and `movl $minor, (%rsi)`.
fn builtins_by_code(case: &Case<'_>, opener: ObjectId, edge: &Opens) -> Option<OsString> {
    let code = case.process.objects[opener].object.code_of("nvrtcVersion", 48)?;
    let stored = |register: u8| {
        code.windows(6)
            .find(|bytes| matches!(**bytes, [0xc7, own, _, 0, 0, 0] if own == register))
            .map(|bytes| bytes[2])
    };
    Some(format!("lib{}.so.{}.{}", edge.opened, stored(7)?, stored(6)?).into())
}

/// TensorRT's resources carry its full version, and newer releases have one for each GPU.
fn tensorrt_resource(
    case: &Case<'_>,
    opener: ObjectId,
    name: FileName<'_>,
    edge: &Opens,
    load: RunTimeLoad,
) -> Option<RunTimeLoad> {
    let (process, loaded) = (&case.process, &case.process.objects[opener]);
    let mut names: Vec<OsString> =
        named_in_strings(case, opener, name, edge.opened).into_iter().collect();
    let real = process.files().real(&loaded.path);
    let release = FileName::parse(real.file_name()?.to_str()?)?.version?;
    let is_resource = |file: &OsString| {
        let parsed = file
            .to_str()
            .and_then(FileName::parse)
            .filter(|parsed| parsed.stem.starts_with(edge.opened));
        parsed
            .and_then(|parsed| parsed.version)
            .is_some_and(|version| version.parts().starts_with(release.parts()))
    };
    if names.is_empty() {
        let dirs = [loaded.origin.clone()]
            .into_iter()
            .chain(process.own_search_dirs(ObjectId::ROOT).iter().map(|place| place.dir.clone()));
        dirs.flat_map(|dir| process.files().list(&dir))
            .filter(is_resource)
            .for_each(|file| push_unique(&mut names, file));
        names.push(
            if name.is_dll {
                format!("{}_{release}.dll", edge.opened)
            } else {
                format!("lib{}.so.{release}", edge.opened)
            }
            .into(),
        );
    }
    Some(RunTimeLoad { names, evidence: Some(edge.opened.to_owned()), ..load })
}

/// ONNX Runtime opens a provider only if the program asks for it.
fn provider(
    case: &Case<'_>,
    opener: ObjectId,
    name: FileName<'_>,
    edge: &Opens,
) -> Option<RunTimeLoad> {
    let is_used =
        case.subject.facts.as_ref().and_then(|facts| facts.clients.uses_part(edge.opened));
    let is_required = is_used == Some(true);
    let is_wanted = is_required || edge.need != Need::Extra;
    let file = if name.is_dll {
        format!("{}.dll", edge.opened).into()
    } else {
        case.beside(opener, &format!("lib{}.so", edge.opened))
    };
    // A program that names the GPU build of the runtime means to use its provider.
    let is_declared = is_used.is_none()
        && case.loads.get(&case.process.objects[opener].group).is_some_and(|load| load.is_required);
    is_wanted.then(|| RunTimeLoad {
        names: vec![file],
        is_required: is_required || is_declared,
        is_quiet: !is_required,
        ..RunTimeLoad::default()
    })
}
