//! Finds the feature behind which a package has CUDA, from its manifest alone.

use cargo_metadata::Package;

/// A cargo feature that turns CUDA on.
#[derive(Clone, Debug, PartialEq)]
pub struct CudaFeature {
    /// The name as `--features` takes it.
    pub name: String,
    /// Whether the feature is known to have been on in the audited build.
    pub is_on: bool,
}

impl CudaFeature {
    /// Finds the feature of `package` that turns CUDA on. `enabled` are the features that were on.
    ///
    /// It is `declared`, which the package's table names. Failing that, it is one that is named after
    /// CUDA, or one that turns on something with such a name, as `gpu = ["dep:cudarc"]` does.
    pub fn detect(package: &Package, declared: Option<String>, enabled: &[&str]) -> Option<Self> {
        if let Some(name) = declared.filter(|name| package.features.contains_key(name)) {
            return Some(Self { is_on: enabled.contains(&name.as_str()), name });
        }

        let mut names: Vec<&String> = Vec::new();
        for (name, entries) in &package.features {
            if name != "default"
                && (mentions_cuda(name) || entries.iter().any(|own| mentions_cuda(own)))
            {
                names.push(name);
            }
        }

        let is_on = |name: &String| enabled.contains(&name.as_str());
        let name = names
            .into_iter()
            .min_by_key(|name| (!is_on(name), !mentions_cuda(name), name.len()))?;
        Some(Self { name: name.clone(), is_on: is_on(name) })
    }
}

/// Whether a word of `text` starts with `cuda`, and does not follow `no` as in `no-cuda`.
fn mentions_cuda(text: &str) -> bool {
    let mut words = text.split(['-', '_', '/', ':']).take_while(|word| *word != "no");
    words.any(|word| word.starts_with("cuda") && word != "cudalink")
}
