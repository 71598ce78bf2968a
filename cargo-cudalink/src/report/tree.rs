//! What loads, from where, and by which rule.

use super::{BOLD, CYAN, DIM, RED, YELLOW, styled};
use crate::audit::{Case, Level, is_driver, is_libc};
use crate::loader::{ObjectId, Outcome, Request, RequestId, RequestKind};
use crate::text::display_path;
use std::fmt::Write;

/// Deeper branches are drawn at this depth, so that output stays linear in the graph's size.
const DEEPEST_INDENT: usize = 40;

pub fn draw(case: &Case<'_>, shows_all: bool) -> String {
    let process = &case.process;
    let mut branches: Vec<Vec<RequestId>> = vec![Vec::new(); process.objects.len()];
    for (at, request) in process.requests_with_ids() {
        let is_first =
            request.found().is_some_and(|index| process.objects[index].request == Some(at));
        let is_noise = match request.outcome {
            Outcome::Found { index, .. } => {
                !is_first
                    || (is_noise(&request.name.to_string_lossy()) && case.is_from_system(index))
            }
            Outcome::System => true,
            _ => request.kind == RequestKind::Dispensable,
        };
        if shows_all || !is_noise {
            branches[request.requester.index()].push(at);
        }
    }
    let mut out = styled(BOLD, case.display_path(ObjectId::ROOT)) + "\n";
    let mut pending: Vec<(RequestId, String, bool)> = Vec::new();
    let queue = |pending: &mut Vec<_>, index: ObjectId, indent: &str| {
        pending.extend(
            branches[index.index()]
                .iter()
                .rev()
                .enumerate()
                .map(|(place, at)| (*at, indent.to_owned(), place == 0)),
        );
    };
    queue(&mut pending, ObjectId::ROOT, "");
    while let Some((at, indent, is_last)) = pending.pop() {
        let request = &process.requests[at];
        _ = writeln!(
            out,
            "{indent}{}{}",
            if is_last { "└── " } else { "├── " },
            describe(case, at, request)
        );
        let below = match indent.chars().count() < 4 * DEEPEST_INDENT {
            true => format!("{indent}{}", if is_last { "    " } else { "│   " }),
            false => indent,
        };
        match request.outcome {
            Outcome::Found { index, .. } if process.objects[index].request == Some(at) => {
                queue(&mut pending, index, &below)
            }
            Outcome::Missing if !is_driver(&request.name.to_string_lossy()) => {
                for place in process.searched(request) {
                    _ = writeln!(
                        out,
                        "{below}{}",
                        styled(
                            DIM,
                            format_args!(
                                "tried {} [{}]",
                                display_path(case.readable_path(&place.dir)),
                                place.via.name()
                            )
                        )
                    );
                }
            }
            _ => {}
        }
    }
    out
}

fn is_noise(name: &str) -> bool {
    is_libc(&crate::helper::host::files::name_of(name.as_ref()))
        || matches!(name, "libgcc_s.so.1" | "libstdc++.so.6")
}

fn describe(case: &Case<'_>, at: RequestId, request: &Request) -> String {
    let name = request.name.to_string_lossy();
    let when = match request.kind {
        RequestKind::Opened => " (opened at run time)",
        RequestKind::Delayed => " (loaded at first call)",
        _ => "",
    };
    let alarm = if case.severity(request.group) == Level::Error { RED } else { YELLOW };
    let outcome = match &request.outcome {
        Outcome::Found { index, .. } if case.process.objects[*index].request != Some(at) => {
            styled(DIM, "[loaded]")
        }
        Outcome::Found { index, via, .. } => format!(
            "=> {} {}",
            styled(Default::default(), case.display_path(*index)),
            styled(CYAN, format_args!("[{}]", via.name()))
        ),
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
    format!("{} {outcome}{}", styled(BOLD, &name), styled(DIM, when))
}
