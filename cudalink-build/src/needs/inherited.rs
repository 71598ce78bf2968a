//! Making a package use the same libraries that its dependencies chose.

use super::build::Needs;
use crate::catalog::{self, Role};
use crate::host::Host;
use crate::manifest::{Driver, LibraryRequest, LinkMode, Rpath};
use crate::store::receipt::{METADATA_KEY, Receipt};
use crate::util::error::Result;
use crate::util::requirement::Requirement;
use crate::util::text::push_unique;

impl Needs {
    /// Adds the choices of the direct dependencies. Each dependency's build script has recorded its
    /// choice in a [`Receipt`].
    pub(crate) fn inherit_from_dependencies(&mut self, host: &Host) -> Result<()> {
        for path in host.dependency_metadata(METADATA_KEY) {
            if !path.is_empty() {
                self.inherit(&Receipt::read(path.as_ref())?)?;
            }
        }
        Ok(())
    }

    /// Requests exactly the files that one dependency chose, with the same CUDA release and modes.
    fn inherit(&mut self, receipt: &Receipt) -> Result<()> {
        let mut has_toolkit_library = false;
        for entry in &receipt.libraries {
            let spec = catalog::lookup(&entry.name)?;
            let mode = if entry.linked { LinkMode::Link } else { LinkMode::Load };
            has_toolkit_library |= spec.role == Role::Toolkit;
            self.add(LibraryRequest {
                statically: entry.statically,
                keep: entry.keep,
                inherited: entry.path.clone(),
                ..LibraryRequest::new(spec, mode)
            })?;
        }

        if let Some(cuda) = receipt.cuda() {
            // A toolkit library fixes the major and the minor. An add-on such as cuDNN works with
            // every minor, so it fixes only the major.
            let fixed_parts = if has_toolkit_library { 2 } else { 1 };
            self.cuda.narrow(&Requirement::within(cuda.truncated(fixed_parts)));
            push_unique(&mut self.cuda_origins, format!("{} chose CUDA {cuda}", receipt.package));
        }
        if receipt.lazy_driver {
            self.driver = Driver::Lazy;
        }
        self.lazy |= receipt.lazy;
        if receipt.pinned {
            self.rpath.get_or_insert(Rpath::Pinned);
        }

        let library_roots = receipt.libraries.iter().map(|entry| &entry.roots);
        for roots in [&receipt.toolkit].into_iter().chain(library_roots) {
            if !roots.is_empty() {
                push_unique(&mut self.inherited, (receipt.package.clone(), roots.clone()));
            }
        }
        Ok(())
    }
}
