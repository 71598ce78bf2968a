//! Builds a default for `CUDA_PATH`, or a variable like it, into the program.
//!
//! Crates that compile kernels at run time look for headers and tools through such a variable, and
//! an rpath does not help them. So a constructor, `toolkit_default.c`, sets the variable before
//! `main` unless the user has set it.

use crate::discover::{Selection, layout};
use crate::host::Host;
use crate::needs::Needs;
use crate::util::files;
use crate::util::text::{c_string_literal, unique};
use std::path::PathBuf;

/// The text that precedes `VARIABLE=ROOT` in a built file, by which the audit finds the default.
pub const MARK: &str = "cudalink: by default ";

/// The text that precedes the names of the run-time files that the program's table lists. The names
/// are separated by spaces.
pub const DECLARED_MARK: &str = "cudalink: run-time files ";

/// Where `cargo cudalink bundle` puts the toolkit's files, relative to the program's directory. If
/// this directory exists at run time, the variable is set to it instead of the root from the build.
pub const SHIPPED_ROOT: &str = "../cuda";

/// A variable, and the toolkit directory that the program sets it to.
#[derive(Debug)]
pub struct ToolkitDefault {
    pub variable: &'static str,
    pub root: PathBuf,
    /// The names of the run-time files that the program's table lists.
    pub declared: Vec<&'static str>,
}

/// Chooses a default for each variable through which programs find their run-time files: the parts
/// of the toolkit that are not libraries. Warns about each variable that cannot be given a default.
pub(super) fn for_components(
    host: &Host,
    selection: &Selection,
    needs: &Needs,
    warnings: &mut Vec<String>,
) -> Vec<ToolkitDefault> {
    let components = &needs.run_time_files;
    let mut defaults = Vec::new();
    for variable in unique(components.iter().map(|component| component.root_variable)) {
        let mut file_names = Vec::new();
        let mut titles = Vec::new();
        for component in components.iter().filter(|component| component.root_variable == variable) {
            file_names.extend_from_slice(component.files);
            titles.push(component.title);
        }
        let titles = titles.join(" and ");

        if host.platform.is_windows() {
            warnings.push(format!("the program finds {titles} only where {variable} is set"));
        } else if let Some(root) = find_root(host, selection, variable, &file_names) {
            let declared = needs.declared_run_time_files.iter().map(|component| component.name);
            defaults.push(ToolkitDefault { variable, root, declared: declared.collect() });
        } else {
            warnings.push(format!(
                "the program will not find {titles}, because no one directory has all the files; \
                 run `cargo cudalink env --write`"
            ));
        }
    }
    defaults
}

/// Finds a directory `root` such that, for each of `file_names`, `root/<name>` resolves to the
/// selected toolkit's file of that name.
///
/// The variable's current value is tried first, because `cargo cudalink env` points it at a
/// directory that combines the files of several wheels.
fn find_root(
    host: &Host,
    selection: &Selection,
    variable: &str,
    file_names: &[&str],
) -> Option<PathBuf> {
    let toolkit = selection.installation.as_ref()?;
    let major = selection.cuda_major();

    let mut roots =
        host.path(variable).into_iter().chain(layout::toolkit_roots(host, toolkit, major));
    roots.find(|root| {
        file_names.iter().all(|name| {
            layout::toolkit_file(host, toolkit, name, major)
                .is_some_and(|selected| files::real(&selected) == files::real(&root.join(name)))
        })
    })
}

impl ToolkitDefault {
    /// The C source of the constructor that sets the variable.
    pub(super) fn c_source(&self) -> String {
        let root = c_string_literal(self.root.as_os_str().as_encoded_bytes());
        let mut source = format!("#define ROOT {root}\n");
        for (name, text) in [
            ("VARIABLE", self.variable),
            ("MARK", MARK),
            ("DECLARED", &format!("{DECLARED_MARK}{}", self.declared.join(" "))),
            ("SHIPPED_ROOT", SHIPPED_ROOT),
        ] {
            source += &format!("#define {name} \"{text}\"\n");
        }
        source + include_str!("toolkit_default.c")
    }
}
