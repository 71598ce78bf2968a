//! What a Debian package counts on other packages for.

use crate::helper::catalog::{FileName, Role};

/// The names of packages that bring the whole toolkit start like these.
const TOOLKIT_PACKAGES: [&str; 4] =
    ["cuda-runtime", "cuda-libraries", "cuda-toolkit", "nvidia-cuda-toolkit"];

#[derive(Debug)]
pub struct DebRequirements {
    /// The packages that it depends on, and that the audited machine does not have.
    pub absent_dependencies: Vec<String>,
}

impl DebRequirements {
    /// The package that probably has a library. Nothing here lists an absent package's files, but
    /// Debian's and NVIDIA's are named after their libraries, as `cuda-cudart-12-9` is.
    pub(super) fn absent_dependency_for(&self, library: &str) -> Option<&str> {
        let name = FileName::parse(library)?;
        let family = name.family();
        let stem = family.map_or(name.stem, |spec| spec.name).to_lowercase().replace('_', "-");
        let is_in_toolkit = family.is_some_and(|spec| spec.role == Role::Toolkit);

        let has_it = |package: &&String| {
            let own = package.strip_prefix("lib").or(package.strip_prefix("cuda-"));
            let rest = own.unwrap_or(package).strip_prefix(stem.trim_end_matches("lt"));
            rest.is_some_and(|rest| {
                !rest.starts_with(char::is_alphabetic) || rest.starts_with("lt")
            }) || (is_in_toolkit && TOOLKIT_PACKAGES.iter().any(|it| package.starts_with(it)))
                || (library == "libz.so.1" && package.starts_with("zlib"))
        };
        self.absent_dependencies.iter().find(has_it).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_is_told_by_its_name() {
        let has = |package: &str, library| {
            let deb = DebRequirements { absent_dependencies: vec![package.to_owned()] };
            deb.absent_dependency_for(library).is_some()
        };

        assert!(has("cuda-cudart-12-9", "libcudart.so.12"));
        assert!(has("libcudnn9-cuda-12", "libcudnn_graph.so.9"));
        assert!(has("libcublas-12-9", "libcublasLt.so.12"));
        assert!(has("cuda-libraries-12-9", "libcufft.so.11"));
        assert!(has("libssl3", "libssl.so.3"));
        assert!(!has("cuda-libraries-12-9", "libcudnn.so.9"));
        assert!(!has("libcurl4", "libcudart.so.12"));
        assert!(!has("libfoobar1", "libfoo.so.1"));
    }
}
