//! Keeping the user's plug-ins where a program may look for them.
//!
//! A program may build a plug-in's path from its own. Nothing tells whether it does, so each
//! plug-in also gets a symlink at the same path from `bin` as it had from the program.

use super::plan::{Bundle, PlacedArtifact};
use crate::helper::host::files::dir_of;
use crate::helper::text::join;
use crate::loader::ObjectId;
use crate::text::relative_path;
use std::path::{Component, Path};

pub fn add_links(bundle: &mut Bundle<'_>) {
    let is_program = |it: &&PlacedArtifact<'_>| {
        it.place.starts_with("bin/") && it.case.process.root().elf().is_some()
    };
    let mut links = Vec::new();

    for program in bundle.artifacts.iter().filter(is_program) {
        let case = &program.case;
        let is_plug_in = |id: ObjectId| {
            let load = case.process.first_request_for(id).and_then(|it| case.opening_of(it));
            load.is_some() && !case.is_vendors(id) && !case.is_from_system(id)
        };
        let opened = program.libraries.iter().filter(|(id, _)| is_plug_in(*id));
        let opened = opened.map(|(id, place)| (&case.process.objects[*id].path, place));

        // These are the libraries of the program's directory that nothing is known to load.
        let shipped_with = bundle.artifacts.iter().filter(|other| {
            other.place.starts_with("lib/") && case.subject.ships_with(&other.case.subject.path)
        });
        let unloaded = shipped_with.map(|other| (&other.case.subject.path, &other.place));

        let (files, origin) = (case.process.files(), case.process.objects[ObjectId::ROOT].origin());
        for (path, place) in opened.chain(unloaded) {
            let way = relative_path(origin, &files.in_real_dir(path));
            links.extend(way.and_then(|way| link_from_bin(&way, place)));
        }
    }

    links.retain(|(link, _)| !bundle.files.contains_key(link));
    bundle.aliases.extend(links);
}

/// The link's place and its target. There is none if `way` leads out of the bundle.
fn link_from_bin(way: &Path, place: &str) -> Option<(String, String)> {
    let link = way.strip_prefix("..").map_or_else(|_| Path::new("bin").join(way), Path::to_owned);
    if link.components().any(|part| part == Component::ParentDir) {
        return None;
    }

    let way_to_top = "../".repeat(dir_of(&link).components().count());
    Some((join(link.iter().map(|part| part.to_string_lossy()), "/"), way_to_top + place))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_stays_inside_the_bundle() {
        let link =
            |way: &str| link_from_bin(way.as_ref(), "lib/p.so").map(|(a, b)| format!("{a} {b}"));

        assert_eq!(link("p.so").unwrap(), "bin/p.so ../lib/p.so");
        assert_eq!(link("../lib/app/p.so").unwrap(), "lib/app/p.so ../../lib/p.so");
        assert_eq!(link("../../p.so"), None);
    }
}
