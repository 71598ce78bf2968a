//! What loads, from where, and by which rule.

use crate::audit::vendor::{is_driver, is_libc};
use crate::audit::{Artifact, Case};
use crate::helper::host::files::name_of;
use crate::loader::{ObjectId, Outcome, RequestId, RequestKind};
use crate::terminal::{BOLD, CYAN, DIM, RED, YELLOW, styled};
use crate::text::display_path;
use serde_json::{Value, json};

/// Deeper branches are drawn at this depth, so that output stays linear in the graph's size.
const DEEPEST_INDENT: usize = 40;

pub fn json(cases: &[Case<'_>]) -> Value {
    let artifacts = cases.iter().map(Artifact::of);
    let artifacts = artifacts.map(|it| json!({ "path": it.path, "libraries": it.libraries }));
    json!({ "schema": 1, "artifacts": Vec::from_iter(artifacts) })
}

pub fn human(cases: &[Case<'_>], shows_all: bool) -> String {
    Vec::from_iter(cases.iter().map(|case| draw(case, shows_all))).join("\n")
}

/// A request that is still to be drawn.
#[derive(Debug)]
struct Branch {
    request: RequestId,
    indent: String,
    depth: usize,
    is_last: bool,
}

/// This keeps its own stack, because a chain of libraries may be thousands long.
fn draw(case: &Case<'_>, shows_all: bool) -> String {
    let process = &case.process;
    let mut requests_by_object = vec![Vec::new(); process.objects.len()];
    for (id, request) in process.requests_with_ids() {
        if shows_all || !is_noise(case, id) {
            requests_by_object[request.requester.index()].push(id);
        }
    }
    let branches_of = |object: ObjectId, indent: String, depth: usize| {
        let last_first = requests_by_object[object.index()].iter().rev().enumerate();
        last_first.map(move |(position, request)| Branch {
            request: *request,
            indent: indent.clone(),
            depth,
            is_last: position == 0,
        })
    };

    let mut out = styled(BOLD, case.display_path(ObjectId::ROOT)) + "\n";
    let mut pending = Vec::from_iter(branches_of(ObjectId::ROOT, String::new(), 0));
    while let Some(Branch { request, mut indent, depth, is_last }) = pending.pop() {
        let (fork, continuation) =
            if is_last { ("└── ", "    ") } else { ("├── ", "│   ") };
        out += &format!("{indent}{fork}{}\n", describe(case, request));

        if depth < DEEPEST_INDENT {
            indent += continuation;
        }
        match process.first_loaded_by(request) {
            Some(library) => pending.extend(branches_of(library, indent, depth + 1)),
            None => out += &places_tried(case, request, &indent),
        }
    }
    out
}

/// Whether a request is for what every program loads, or for what is drawn elsewhere.
fn is_noise(case: &Case<'_>, id: RequestId) -> bool {
    let request = &case.process.requests[id];
    match request.outcome {
        Outcome::Found { .. } => {
            let Some(library) = case.process.first_loaded_by(id) else { return true };
            let name = name_of(request.name.as_ref());
            let is_runtime = is_libc(&name) || name == "libgcc_s.so.1" || name == "libstdc++.so.6";
            is_runtime && case.is_from_system(library)
        }
        Outcome::System => true,
        Outcome::Missing | Outcome::Bad { .. } => request.kind == RequestKind::Dispensable,
    }
}

fn describe(case: &Case<'_>, id: RequestId) -> String {
    let request = &case.process.requests[id];
    let name = request.name.to_string_lossy();
    let alarm = if case.is_required(request) { RED } else { YELLOW };

    let outcome = match &request.outcome {
        Outcome::Found { via, .. } => match case.process.first_loaded_by(id) {
            Some(library) => {
                let via = styled(CYAN, format_args!("[{}]", via.name()));
                format!("=> {} {via}", case.display_path(library))
            }
            None => styled(DIM, "[loaded]"),
        },
        Outcome::System => styled(DIM, "[system]"),
        Outcome::Bad { path, why } => {
            styled(alarm, format_args!("=> {}: {why}", display_path(case.readable_path(path))))
        }
        Outcome::Missing if is_driver(&name) => {
            styled(YELLOW, "not found: it comes with the driver")
        }
        Outcome::Missing if case.is_unchecked(request) => {
            styled(YELLOW, "not checked: use --sysroot")
        }
        Outcome::Missing => styled(alarm, "not found"),
    };
    let when = match request.kind {
        RequestKind::Opened => " (opened at run time)",
        RequestKind::Delayed => " (loaded at first call)",
        RequestKind::Needed | RequestKind::Dispensable => "",
    };
    format!("{} {outcome}{}", styled(BOLD, &name), styled(DIM, when))
}

fn places_tried(case: &Case<'_>, id: RequestId, indent: &str) -> String {
    let request = &case.process.requests[id];
    let mut out = String::new();

    if matches!(request.outcome, Outcome::Missing) && !is_driver(&request.name.to_string_lossy()) {
        for place in case.process.searched(request) {
            let (dir, via) = (display_path(case.readable_path(&place.dir)), place.via.name());
            out += &format!("{indent}{}\n", styled(DIM, format_args!("tried {dir} [{via}]")));
        }
    }
    out
}
