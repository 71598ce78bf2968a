//! The record of a choice, left in `OUT_DIR` for the audit and for dependents' build scripts.

use crate::config::table::{Document, Value};
use crate::config::{Driver, LibraryRequest, LinkMode, Needs, Rpath};
use crate::discover::Selection;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::text::{join, push_unique, quoted};
use crate::version::Requirement;
use crate::{Version, catalog};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;
/// The `links` metadata key that holds the receipt's path.
pub const METADATA_KEY: &str = "cudalink_receipt";

#[derive(Debug, Default)]
pub struct Receipt {
    pub package: String,
    pub cuda: Option<Version>,
    /// The roots of the installation that the toolkit libraries are from.
    pub toolkit: Vec<PathBuf>,
    pub lazy_driver: bool,
    pub pinned: bool,
    /// Whether the search path is that of a Python extension, once installed.
    pub wheel: bool,
    pub libraries: Vec<Entry>,
}

#[derive(Debug, Default)]
pub struct Entry {
    pub name: String,
    pub linked: bool,
    pub statically: bool,
    pub keep: bool,
    /// Absent for the driver's libraries.
    pub path: Option<PathBuf>,
    pub roots: Vec<PathBuf>,
}

impl Receipt {
    pub fn path_in(out_dir: &Path) -> PathBuf {
        out_dir.join("cudalink-receipt.toml")
    }

    pub fn of(package: &str, needs: &Needs, selection: &Selection) -> Self {
        let entry = |request: &LibraryRequest| {
            let found = selection.library(request.spec.name).map(|chosen| &chosen.found);
            Entry {
                name: request.spec.name.to_owned(),
                linked: request.mode == LinkMode::Link,
                statically: request.statically,
                keep: request.keep,
                path: found.map(|found| found.path.clone()),
                roots: found.map(|found| found.installation.roots.clone()).unwrap_or_default(),
            }
        };
        Self {
            package: package.to_owned(),
            cuda: selection.cuda,
            toolkit: selection
                .installation
                .as_ref()
                .map(|toolkit| toolkit.roots.clone())
                .unwrap_or_default(),
            lazy_driver: needs.driver == Driver::Lazy,
            pinned: needs.rpath == Some(Rpath::Pinned),
            wheel: needs.rpath == Some(Rpath::Wheel),
            libraries: needs.requests.iter().map(entry).collect(),
        }
    }

    pub fn to_toml(&self) -> String {
        let path = |path: &PathBuf| quoted(&path.to_string_lossy());
        let list = |paths: &[PathBuf]| format!("[{}]", join(paths.iter().map(path), ", "));
        let mut lines =
            vec![format!("format = {FORMAT}"), format!("package = {}", quoted(&self.package))];
        lines.extend(self.cuda.map(|cuda| format!("cuda = \"{cuda}\"")));
        lines.push(format!(
            "toolkit = {}\nlazy-driver = {}\npinned = {}\nwheel = {}",
            list(&self.toolkit),
            self.lazy_driver,
            self.pinned,
            self.wheel
        ));
        for Entry { name, linked, statically, keep, path: file, roots } in &self.libraries {
            lines.push(format!(
                "\n[[library]]\nname = {}\nlinked = {linked}\nstatic = {statically}\nkeep = {keep}",
                quoted(name)
            ));
            lines.extend(
                file.iter().map(|file| format!("path = {}\nroots = {}", path(file), list(roots))),
            );
        }
        lines.join("\n") + "\n"
    }

    pub fn read(path: &Path) -> Result<Self> {
        let paths = |table: Value<'_>, key| -> Result<Vec<PathBuf>> {
            Ok(table
                .get(key)
                .map(Value::texts)
                .transpose()?
                .unwrap_or_default()
                .into_iter()
                .map(PathBuf::from)
                .collect())
        };
        let entry = |table: Value<'_>| {
            Ok(Entry {
                name: table.required("name")?.text()?.to_owned(),
                linked: table.flag_at("linked")?,
                statically: table.flag_at("static")?,
                keep: table.flag_at("keep")?,
                path: paths(table, "path")?.pop(),
                roots: paths(table, "roots")?,
            })
        };
        Document::read(path)?.with_root(|root| {
            root.check_format(FORMAT)?;
            Ok(Self {
                package: root.required("package")?.text()?.to_owned(),
                cuda: root.get("cuda").map(Value::text).transpose()?.and_then(Version::exact),
                toolkit: paths(root, "toolkit")?,
                lazy_driver: root.flag_at("lazy-driver")?,
                pinned: root.flag_at("pinned")?,
                wheel: root.flag_at("wheel")?,
                libraries: root
                    .get("library")
                    .map(Value::items)
                    .unwrap_or_default()
                    .into_iter()
                    .map(entry)
                    .collect::<Result<_>>()?,
            })
        })
    }

    /// Makes `needs` ask for the very files of this choice.
    pub fn impose(&self, needs: &mut Needs) -> std::result::Result<(), Error> {
        // An add-on serves every minor of its major.
        let is_toolkits = |entry: &Entry| {
            catalog::by_name(&entry.name).is_some_and(|spec| spec.role == catalog::Role::Toolkit)
        };
        let parts = if self.libraries.iter().any(is_toolkits) { 2 } else { 1 };
        if let Some(cuda) = self.cuda {
            needs.cuda.narrow(&Requirement::within(cuda.truncated(parts)));
        }
        if self.lazy_driver {
            needs.driver = Driver::Lazy;
        }
        if self.pinned {
            needs.rpath.get_or_insert(Rpath::Pinned);
        }
        let places =
            [&self.toolkit].into_iter().chain(self.libraries.iter().map(|entry| &entry.roots));
        places.filter(|roots| !roots.is_empty()).for_each(|roots| {
            push_unique(&mut needs.inherited, (self.package.clone(), roots.clone()))
        });
        self.libraries.iter().try_for_each(|entry| {
            let request = LibraryRequest::new(
                catalog::lookup(&entry.name)?,
                if entry.linked { LinkMode::Link } else { LinkMode::Load },
            );
            needs.add(LibraryRequest {
                statically: entry.statically,
                keep: entry.keep,
                inherited: entry.path.clone(),
                ..request
            })
        })
    }
}

/// The receipts that direct dependencies pass on through their `links` metadata.
pub fn of_dependencies(host: &Host) -> Vec<&Path> {
    host.dependency_metadata(&format!("_{}", METADATA_KEY.to_uppercase()))
        .into_iter()
        .map(Path::new)
        .collect()
}

pub fn inherit(host: &Host, needs: &mut Needs) -> Result<()> {
    // An empty value is from a dependency that chose nothing.
    let mut receipts =
        of_dependencies(host).into_iter().filter(|path| !path.as_os_str().is_empty());
    receipts.try_for_each(|path| Receipt::read(path)?.impose(needs))
}
