//! The headers that go with a choice.

use super::Selection;
use crate::catalog;
use crate::host::Host;
use crate::text::push_unique;
use std::path::PathBuf;

/// The directories with the headers of everything chosen, and of the runtime, which all include.
pub fn include_dirs(host: &Host, selection: &Selection) -> Vec<PathBuf> {
    let major = selection.cuda.map(|version| version.major());
    let mut dirs = Vec::new();
    for found in selection.libraries.iter().map(|chosen| &chosen.found) {
        let Some(dir) = found.installation.header_dir(host, found.spec, major) else { continue };
        let cpp_api = dir.join("torch/csrc/api/include");
        push_unique(&mut dirs, dir);
        dirs.extend((found.spec.name == "torch" && cpp_api.is_dir()).then_some(cpp_api));
    }
    if let Some(toolkit) = &selection.installation {
        let base = ["cudart", "cuda"].into_iter().filter_map(catalog::by_name);
        for dir in base
            .chain(selection.drivers.iter().map(|(request, _)| request.spec))
            .filter_map(|spec| toolkit.header_dir(host, spec, major))
        {
            let extra = toolkit.extra_header_dirs(&dir);
            [dir].into_iter().chain(extra).for_each(|dir| push_unique(&mut dirs, dir));
        }
    }
    dirs
}
