//! Reports two Windows programs of one release that load different copies of a DLL. This runs after
//! the other rules, because it compares artifacts.

use super::as_linked::NOT_AS_LINKED;
use crate::audit::examine::Examined;
use crate::audit::finding::{Finding, Level};
use crate::audit::report::Library;
use crate::helper::util::files::name_of;
use crate::loader::{LoaderKind, Object, Via, is_c_runtime_dll};
use crate::util::text::display_path;
use std::rc::Rc;

/// The copy of a DLL that one program loads.
#[derive(Debug)]
struct LoadedCopy {
    /// The program's position among the artifacts.
    program: usize,
    /// The DLL's name in lower case.
    name: String,
    /// Where the copy is, in words for a message.
    place: String,
    /// The copy itself, unless Windows provides it and its file is not at hand.
    object: Option<Rc<Object>>,
    is_from_windows: bool,
}

/// Adds a warning to each program that loads another copy of a DLL than the others do. A copy that
/// is shipped counts as the intended one.
pub fn check(together: &mut [&mut Examined<'_>]) {
    let mut copies = Vec::new();
    for (position, member) in together.iter().enumerate() {
        if member.loader == LoaderKind::Windows && member.subject.object.is_executable() {
            let libraries = member.artifact.libraries.iter();
            copies
                .extend(libraries.filter_map(|library| LoadedCopy::new(position, member, library)));
        }
    }
    copies.sort_by_key(|copy| (copy.name.clone(), copy.is_from_windows));

    for same_name in copies.chunk_by(|left, right| left.name == right.name) {
        let intended = &same_name[0];
        let other_program = name_of(&together[intended.program].subject.path).into_owned();
        for copy in same_name.iter().filter(|copy| copy.bytes() != intended.bytes()) {
            report(together[copy.program], copy, &other_program, intended);
        }
    }
}

impl LoadedCopy {
    /// Returns `None` for a DLL that is missing, and for the C runtime, of which any copy will do.
    fn new(program: usize, member: &Examined<'_>, library: &Library) -> Option<Self> {
        let via = library.via?;
        if is_c_runtime_dll(library.name.as_ref()) {
            return None;
        }

        let loaded = member.libraries.iter().find(|own| own.name == library.name);
        Some(Self {
            program,
            name: library.name.to_lowercase(),
            place: library.path.as_ref().map_or("the one in System32".to_owned(), display_path),
            object: loaded.map(|loaded| loaded.object.clone()),
            is_from_windows: [Via::System.name(), Via::Default.name()].contains(&via),
        })
    }

    fn bytes(&self) -> Option<&[u8]> {
        self.object.as_ref().map(|object| object.bytes())
    }
}

fn report(
    member: &mut Examined<'_>,
    copy: &LoadedCopy,
    other_program: &str,
    intended: &LoadedCopy,
) {
    let artifact = &mut member.artifact;
    let mut earlier = artifact.findings.iter().filter(|finding| *finding.code == NOT_AS_LINKED);
    if earlier.any(|finding| finding.name.eq_ignore_ascii_case(&copy.name)) {
        return;
    }

    let message = format!(
        "{} loads {}, but {other_program} loads another {}: {}",
        name_of(&member.subject.path),
        copy.place,
        copy.name,
        intended.place
    );
    let finding = Finding::about_file(&NOT_AS_LINKED, &copy.name, artifact.path.as_ref(), message);
    let help = "put the same copy beside each program, where Windows looks first";
    artifact.findings.push(finding.level(Level::Warning).help(help));
}
