//! Plans what `exec` adds to the linker's command line, for one platform.

use crate::build_env::env::shim;
use crate::build_env::wrappers::LinkArguments;
use crate::helper::catalog::DRIVER;
use crate::helper::discover::{Selection, driver};
use crate::helper::host::Host;
use crate::helper::link::lookup_mode::LookupMode;
use crate::helper::link::paths::rpath_entry;
use crate::helper::link::{CargoPackage, Link, Plan, arguments, stage};
use crate::helper::manifest::{Driver, LibraryRequest, LinkMode, Rpath};
use crate::helper::needs::Needs;
use crate::helper::util::files;
use crate::helper::util::text::push_unique;
use crate::project::ProjectRequirements;
use crate::project::clients::ToolkitPaths;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// The file in a shim that has the [`LinkArguments`] for the shim's other files.
const ARGUMENTS_FILE: &str = "arguments.json";

/// The libraries, directories and rpath that the programs for one platform are linked with.
#[derive(Debug)]
pub struct Linking<'a> {
    pub host: &'a Host,
    package: CargoPackage,
    /// The chosen libraries, with the driver added.
    selection: Selection,
    pub plan: Plan,
    /// The toolkit's directories of libraries and of stubs, for libraries that the plan lacks.
    pub toolkit_dirs: Vec<PathBuf>,
    /// `toolkit_dirs`, and then the directory of empty archives that replace missing static
    /// libraries.
    pub search_dirs: Vec<PathBuf>,
}

impl<'a> Linking<'a> {
    /// Plans to link a selection as `cudalink_build::setup()` would for `package`, with each of the
    /// driver's libraries opened on first use. Unlike `setup()`, this also puts the whole
    /// `toolkit` on the linker's search path.
    pub fn new(
        requirements: &'a ProjectRequirements,
        selection: &Selection,
        toolkit: Option<&ToolkitPaths>,
        package: &CargoPackage,
    ) -> Result<Self> {
        let host = &requirements.host;
        let selection = with_driver(host, selection);
        let needs = Needs {
            driver: Driver::Lazy,
            lazy_driver_libraries: true,
            ..requirements.needs.clone()
        };
        let mut plan = Plan::new(host, package, &needs, &selection)?;

        // Add the toolkit's directories to the search path and the rpath, because a crate may link
        // or open libraries that cudalink does not know it uses.
        let mut toolkit_dirs = Vec::new();
        if let Some(toolkit) = toolkit {
            let lib64 = toolkit.root.join("lib64");
            toolkit_dirs.extend([lib64.clone(), lib64.join("stubs")]);

            if has_absolute_rpath(host, &needs) && toolkit.root != Path::new("/usr") {
                let dir = if toolkit.is_view { toolkit.root.join("lib") } else { lib64 };
                push_unique(&mut plan.search_path, rpath_entry(&dir)?);
            }
        }
        if !requirements.clients.quirks().libraries_beside_program.is_empty() {
            push_unique(&mut plan.search_path, "$ORIGIN".to_owned());
        }

        toolkit_dirs.retain(|dir| dir.is_dir());
        let mut search_dirs = toolkit_dirs.clone();
        search_dirs.extend(toolkit.and_then(ToolkitPaths::stand_ins_dir));
        Ok(Self { host, package: package.clone(), selection, plan, toolkit_dirs, search_dirs })
    }

    /// Writes the plan's linker scripts, stub libraries and *marks* into a shim, and returns the
    /// arguments that link them. Marks are object files that record facts in the program, such as
    /// which libraries it opens with `dlopen`.
    pub fn stage(&self) -> Result<LinkArguments> {
        let dir = shim(self.host, "linker", &self.describe(), |dir| {
            let staged = stage(self.host, &self.package, &self.plan, &self.selection, dir)?;
            let (kept, as_needed): (Vec<&Link>, Vec<&Link>) =
                self.plan.links.iter().partition(|link| link.keep);

            // The staged directories come first, so that every crate's `-lcuda` finds the lazy
            // driver there.
            let mut link = LinkArguments {
                first_dirs: [staged.link_dir].into_iter().chain(staged.shared_dir).collect(),
                arguments: vec!["-Wl,--as-needed,-Bdynamic".to_owned()],
                for_users_of_cuda: self.library_arguments(kept),
            };
            link.arguments.extend(self.library_arguments(as_needed));
            link.arguments.extend(arguments::for_rpath(&self.plan));
            let marks = staged.marks.into_iter().flat_map(|marks| marks.objects);
            link.for_users_of_cuda.extend(marks.map(|object| object.display().to_string()));
            Ok(files::write(&dir.join(ARGUMENTS_FILE), serde_json::to_vec(&link)?)?)
        })?;
        Ok(serde_json::from_str(&files::read_text(&dir.join(ARGUMENTS_FILE))?)?)
    }

    fn library_arguments<'l>(&self, links: impl IntoIterator<Item = &'l Link>) -> Vec<String> {
        links.into_iter().flat_map(|link| arguments::for_library(link, &self.package)).collect()
    }

    /// Describes every input that affects the linker's arguments or the files of [`Self::stage`],
    /// one to a line. The shim is named by a hash of this text.
    fn describe(&self) -> String {
        let plan = &self.plan;
        let mut lines = vec![
            format!("platform {}", self.host.platform.triple),
            format!("lazy {}", plan.lazy_libraries().len()),
            format!("zig {}", self.package.is_linked_by_zig),
        ];

        let for_libraries = self.library_arguments(&plan.links).into_iter();
        for argument in for_libraries.chain(arguments::for_rpath(plan)) {
            lines.push(format!("argument {argument}"));
        }
        for link in &plan.offered {
            lines.push(format!("offered {}", link.name));
        }
        for file in plan.all_links().flat_map(|link| link.input.opened_files()) {
            let fallback = file.fallback.as_deref().unwrap_or(Path::new(""));
            lines.push(format!("opens {} {}", file.name, fallback.display()));
        }
        if plan.lookup_mode == LookupMode::Pinned {
            lines.push("pinned".to_owned());
        }
        for dir in &self.search_dirs {
            lines.push(format!("directory {}", dir.display()));
        }
        for library in &plan.opened {
            lines.push(format!("dlopen {} {}", library.priority, library.file_name));
        }
        for default in &plan.toolkit_defaults {
            lines.push(format!("default {}={}", default.variable, default.root.display()));
            lines.extend(default.declared.iter().map(|name| format!("declared {name}")));
        }

        lines.extend(describe_files(&self.selection));
        lines.join("\n")
    }
}

/// Describes the files that a plan's `-l` arguments resolve to, one to a line.
fn describe_files(selection: &Selection) -> Vec<String> {
    let mut lines = Vec::new();
    for file in selection.files() {
        lines.push(format!("shared {}", file.display()));
    }
    for found in selection.found() {
        if found.lacks_soname_file {
            lines.push(format!("without-soname-file {}", found.path.display()));
        }
        for archive in &found.archives {
            lines.push(format!("archive {}", archive.display()));
        }
        if let (Some(archive), Some(nvcc)) = (&found.needs_device_link, &selection.nvcc) {
            lines.push(format!("device-link {}\0{}", archive.display(), nvcc.display()));
        }
    }
    for (_, source) in &selection.drivers {
        lines.push(format!("driver {}", source.path().display()));
    }
    lines
}

/// Adds the driver to a selection, because any crate may link it. Adds nothing if the driver is
/// selected already, or if no stub, header or installed driver lists its functions.
fn with_driver(host: &Host, selection: &Selection) -> Selection {
    let mut selection = selection.clone();
    if !selection.drivers.iter().any(|(request, _)| *request.spec == DRIVER)
        && let Some(source) = driver::source_for(host, &selection, &DRIVER)
    {
        selection.drivers.push((LibraryRequest::new(&DRIVER, LinkMode::Link), source));
    }
    selection
}

/// Whether the rpath holds this machine's directories, which is the default for a native build.
pub fn has_absolute_rpath(host: &Host, needs: &Needs) -> bool {
    match &needs.rpath {
        Some(mode) => *mode == Rpath::Absolute,
        None => !host.platform.is_foreign(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::helper::discover::DriverSource;
    use crate::helper::util::platform::Platform;

    #[test]
    fn the_text_that_names_a_linker_shim_is_fixed() {
        let host = Host::new([], Platform::parse("x86_64-unknown-linux-gnu"), "/app".into());
        let request = LibraryRequest::new(&DRIVER, LinkMode::Link);
        let drivers = vec![(request, DriverSource::Headers("/cuda/include".into()))];
        let linking = Linking {
            package: CargoPackage::default(),
            host: &host,
            selection: Selection { drivers, ..Selection::default() },
            plan: Plan { search_path: vec!["/cuda/lib".to_owned()], ..Plan::default() },
            toolkit_dirs: Vec::new(),
            search_dirs: vec!["/cuda/lib64".into()],
        };

        let expected = "platform x86_64-unknown-linux-gnu\n\
                        lazy 0\nzig false\n\
                        argument -Wl,-rpath,/cuda/lib\n\
                        argument -Wl,--disable-new-dtags\n\
                        directory /cuda/lib64\n\
                        driver /cuda/include";
        assert_eq!(linking.describe(), expected);
    }
}
