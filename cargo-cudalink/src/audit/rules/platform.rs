//! `unsupported-libc` and `not-checked`.

use crate::audit::{Case, Finding, Level, run_time};
use crate::helper::catalog::FileName;
use crate::helper::text::push_unique;
use crate::loader::{LoaderKind, ObjectId, Outcome, is_redistributable};
use crate::text::some_of;
use anyhow::Result;
use std::ffi::OsString;

fn is_cudas(name: &OsString) -> bool {
    name.to_str()
        .and_then(FileName::parse)
        .and_then(|name| name.family())
        .is_some_and(|spec| spec.is_from_nvidia())
}

/// The one finding that makes all others beside the point.
pub fn unsupported(case: &Case<'_>) -> Result<Option<Finding>> {
    let (process, is_static) = (&case.process, case.process.root().is_static());
    let name = if is_static {
        let loads = run_time::of_artifact(case)?;
        loads
            .into_iter()
            .filter(|load| load.is_required)
            .find_map(|load| load.usual_name.into_iter().chain(load.names).find(is_cudas))
    } else if process.loader_kind() == LoaderKind::Musl {
        process.requests.iter().map(|request| &request.name).find(|name| is_cudas(name)).cloned()
    } else {
        None
    };
    Ok(name.map(|name| {
        let kind = if is_static { "is a static executable" } else { "is built for musl" };
        let message = format!(
            "{} {kind}, and NVIDIA's {} needs glibc's loader",
            process.name_of(ObjectId::ROOT),
            name.display()
        );
        case.finding(&super::UNSUPPORTED_LIBC, ObjectId::ROOT, &name.to_string_lossy(), message)
    }))
}

pub fn unchecked(case: &Case<'_>) -> Vec<Finding> {
    let process = &case.process;
    let artifact = process.name_of(ObjectId::ROOT);
    let finding = |name: &str, message| {
        case.finding(&super::NOT_CHECKED, ObjectId::ROOT, name, message).level(Level::Note)
    };
    if process.root().is_static() {
        return vec![
            finding(
                &artifact,
                format!("{artifact} is a static executable, so it loads no library"),
            )
            .help(""),
        ];
    }
    let (mut foreign, mut runtime) = (Vec::new(), Vec::new());
    for request in &process.requests {
        if case.is_unchecked(request) {
            push_unique(&mut foreign, request.name.to_string_lossy());
        } else if matches!(request.outcome, Outcome::System) && is_redistributable(&request.name) {
            push_unique(&mut runtime, request.name.to_string_lossy().to_lowercase());
        }
    }
    let foreign = (!foreign.is_empty()).then(|| {
        let platform = format!(
            "{}{}",
            process.root().binary.platform().1.name(),
            if process.loader_kind() == LoaderKind::Musl { " with musl" } else { "" }
        );
        let message = format!(
            "{artifact} is built for {platform}, so its system libraries were not checked: {}",
            some_of(foreign, 12)
        );
        finding(&artifact, message)
            .level(Level::Warning)
            .help("pass `--sysroot DIR` with the root of the system that it will run on")
    });
    let runtime = (!runtime.is_empty()).then(|| {
        let message = format!(
            "Microsoft's Visual C++ Redistributable must be installed for {}",
            runtime.join(", ")
        );
        finding(&runtime[0], message)
            .help("have users install it, or ship its DLLs beside the program")
    });
    foreign.into_iter().chain(runtime).collect()
}
