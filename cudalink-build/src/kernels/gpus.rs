//! Which architectures to compile for.

use crate::error::{Error, Result};
use crate::gpu::{Gpu, Variant};
use crate::host::Host;
use crate::text::{join, push_unique};
use std::path::Path;

#[derive(Debug, Default, PartialEq)]
pub struct Architectures {
    pub cubins: Vec<Gpu>,
    pub ptx: Vec<Gpu>,
}

/// Older GPUs lack atomics and half precision that ordinary kernels use.
const OLDEST_BY_DEFAULT: u32 = 70;

pub fn choose(
    host: &Host,
    listed: &[String],
    nvcc: &Path,
    warnings: &mut Vec<String>,
) -> Result<Architectures> {
    let from_cmake =
        || host.var("CUDAARCHS").map(|text| ("CUDAARCHS", text.to_string_lossy().into_owned()));
    let (origin, text) = (host.setting_text("CUDALINK_GPUS").map(|text| ("CUDALINK_GPUS", text)))
        .or_else(|| (!listed.is_empty()).then(|| ("`gpus`", listed.join(","))))
        .or_else(from_cmake)
        .unwrap_or_default();
    let ask = |program: &Path, arguments: &[&str]| {
        let output = host
            .command(program)
            .args(arguments)
            .output()
            .ok()
            .filter(|output| output.status.success());
        let text = output
            .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
            .unwrap_or_default();
        words(&text).filter_map(|word| Gpu::parse(word).ok()).collect::<Vec<_>>()
    };
    let mut supported = ask(nvcc, &["--list-gpu-code"]);
    supported.sort();
    let mut installed = || {
        let mut found = ask(&nvcc.with_file_name("__nvcc_device_query"), &[]);
        if found.is_empty() {
            found =
                ask("nvidia-smi".as_ref(), &["--query-gpu=compute_cap", "--format=csv,noheader"]);
        }
        warnings.extend(found.is_empty().then(|| {
            "`native` found no GPU here, so the default architecture and its PTX stand in"
                .to_owned()
        }));
        found
    };
    resolve(&text, &supported, &mut installed)
        .map_err(|error| if origin.is_empty() { error } else { error.within(origin) })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || ",;".contains(c)).filter(|word| !word.is_empty())
}

/// Each gets a cubin, and the newest PTX for later GPUs too. CMake's `-real` and `-virtual` say otherwise.
fn resolve(
    text: &str,
    supported: &[Gpu],
    installed: &mut dyn FnMut() -> Vec<Gpu>,
) -> Result<Architectures> {
    let default = supported.iter().find(|gpu| gpu.number >= OLDEST_BY_DEFAULT).or(supported.last());
    let default = *default.ok_or_else(|| {
        Error::config("nvcc does not run, or lists no architecture")
            .with_help("try `nvcc --list-gpu-code`")
    })?;
    let mut chosen = Architectures::default();
    let mut unqualified = Vec::from_iter(words(text).next().is_none().then_some(default));
    for word in words(text).map(str::to_lowercase) {
        let (name, qualifier) = ["-real", "-virtual", "+ptx"]
            .iter()
            .find_map(|end| Some((word.strip_suffix(end)?, *end)))
            .unwrap_or((&word, ""));
        let gpus = match name {
            "native" => {
                Some(installed()).filter(|found| !found.is_empty()).unwrap_or(vec![default])
            }
            "all" => supported.to_vec(),
            "all-major" => supported
                .iter()
                .filter(|gpu| gpu.number % 10 == 0 || **gpu == supported[0])
                .copied()
                .collect(),
            _ => vec![Gpu::parse(name)?],
        };
        for gpu in gpus {
            let first_with_variant = [0, 100, 90][gpu.variant as usize];
            if gpu.number < first_with_variant
                || !supported.iter().any(|known| known.number == gpu.number)
            {
                return Err(Error::config(format!("this nvcc cannot compile for {gpu}"))
                    .with_help(format!("it has {}", join(supported, ", "))));
            }
            match qualifier {
                "-real" => push_unique(&mut chosen.cubins, gpu),
                "-virtual" => push_unique(&mut chosen.ptx, gpu),
                "" if name.starts_with("compute_") => push_unique(&mut chosen.ptx, gpu),
                "" => unqualified.push(gpu),
                _ => [&mut chosen.cubins, &mut chosen.ptx]
                    .into_iter()
                    .for_each(|list| push_unique(list, gpu)),
            }
        }
    }
    unqualified.iter().for_each(|gpu| push_unique(&mut chosen.cubins, *gpu));
    unqualified
        .iter()
        .filter(|gpu| gpu.variant == Variant::Plain)
        .max()
        .into_iter()
        .for_each(|newest| push_unique(&mut chosen.ptx, *newest));
    chosen.cubins.sort();
    chosen.ptx.sort();
    Ok(chosen)
}

impl Architectures {
    pub fn flags(&self) -> Vec<String> {
        let cubins = self
            .cubins
            .iter()
            .map(|gpu| format!("-gencode=arch={},code={gpu}", gpu.virtual_name()));
        cubins
            .chain(
                self.ptx
                    .iter()
                    .map(|gpu| format!("-gencode=arch={0},code={0}", gpu.virtual_name())),
            )
            .collect()
    }

    /// One PTX file must serve them all, so it is for the oldest.
    pub fn ptx_flag(&self) -> Vec<String> {
        self.cubins
            .iter()
            .chain(&self.ptx)
            .min()
            .map(|oldest| format!("-arch={}", oldest.virtual_name()))
            .into_iter()
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists() {
        let gpus = |text| words(text).map(|word| Gpu::parse(word).unwrap()).collect::<Vec<_>>();
        let supported = gpus("52 75 80 86 90 100 120");
        for (text, installed, cubins, ptx) in [
            ("", "", "75", "75"),
            ("9.0, sm_80 80", "", "80 90", "90"),
            ("90a", "", "90a", ""),
            ("80-real;90-virtual", "", "80", "90"),
            ("all-major", "", "52 80 90 100 120", "120"),
            ("native", "86", "86", "86"),
            ("native", "", "75", "75"),
        ] {
            let expected = Architectures { cubins: gpus(cubins), ptx: gpus(ptx) };
            assert_eq!(
                resolve(text, &supported, &mut || gpus(installed)).unwrap(),
                expected,
                "{text}"
            );
        }
        for text in ["70", "80a", "90f"] {
            assert!(
                resolve(text, &supported, &mut Vec::new)
                    .unwrap_err()
                    .to_string()
                    .contains("it has sm_52, sm_75")
            );
        }
    }
}
