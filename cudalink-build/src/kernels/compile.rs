//! Compiling each source, or taking it from the cache.

use super::cache::{Cache, Entry, hash};
use super::headers::Headers;
use super::toolchain::{Toolchain, nvcc_path};
use super::units::Unit;
use super::{jobs, launchers};
use crate::config::{Context, Kernels, Output};
use crate::error::{Error, Result};
use crate::host::{Host, files};
use crate::link::search_path::plain_text;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

/// Whether nvcc says that device code refers to another file's.
fn needs_device_linking(messages: &str) -> bool {
    ["Unresolved extern", "is treated as a static definition", "requires separate compilation"]
        .iter()
        .any(|sign| messages.contains(sign))
}

#[derive(Debug)]
pub struct Build<'a> {
    host: &'a Host,
    kernels: &'a Kernels,
    toolchain: &'a Toolchain,
    dir: &'a Path,
    cache: Cache,
    is_cache_shared: bool,
    headers: Headers,
    used_keys: Mutex<Vec<String>>,
}

#[derive(Debug)]
pub struct Product {
    pub path: PathBuf,
    pub messages: String,
    pub is_relocatable: bool,
}

impl<'a> Build<'a> {
    pub fn new(
        host: &'a Host,
        kernels: &'a Kernels,
        toolchain: &'a Toolchain,
        dir: &'a Path,
        out_dir: &Path,
    ) -> Result<Self> {
        let shared = host.setting_path("CUDALINK_KERNEL_CACHE");
        let searched: Vec<PathBuf> =
            kernels.include_dirs.iter().map(|include| host.project_dir.join(include)).collect();
        // A new header may come before one in use. A directory that holds `target` always changes.
        for include in &searched {
            if !files::real(out_dir).starts_with(files::real(include)) {
                host.watch(include);
            }
        }
        Ok(Self {
            host,
            kernels,
            toolchain,
            dir,
            cache: Cache::open(shared.as_ref().unwrap_or(&out_dir.join("cudalink").join("cache")))?,
            is_cache_shared: shared.is_some(),
            headers: Headers::new(
                &host.project_dir,
                out_dir,
                dir,
                toolchain.toolkit.as_deref(),
                searched,
            ),
            used_keys: Mutex::default(),
        })
    }

    /// Device linking costs speed, so it is used only once nvcc has shown that it is needed.
    pub fn all(&self, units: &[Unit]) -> Result<Vec<Product>> {
        let each = |linking| {
            jobs::run(self.host, units.len(), &|place| self.one(&units[place], place, linking))
        };
        if self.toolchain.context == Context::Cpu || self.kernels.output != Output::Archive {
            return each(Some(false));
        }
        let linking = self.kernels.device_link.or(self.toolchain.must_device_link.then_some(true));
        let products = each(linking)?;
        let is_needed = products.iter().any(|product| needs_device_linking(&product.messages));
        if linking.is_none() && is_needed { each(Some(true)) } else { Ok(products) }
    }

    fn key(&self, parts: &[&[u8]]) -> String {
        let flags = self.headers.portable(&self.toolchain.flags());
        let key = hash(
            &[
                &[
                    self.toolchain.identity.as_bytes(),
                    flags.as_bytes(),
                    launchers::HEADER.as_bytes(),
                ],
                parts,
            ]
            .concat(),
        );
        self.used_keys.lock().unwrap_or_else(PoisonError::into_inner).push(key.clone());
        key
    }

    /// With `linking` undecided, a failure for want of it is a result, and is cached as one.
    fn one(&self, unit: &Unit, place: usize, linking: Option<bool>) -> Result<Product> {
        let is_relocatable = linking == Some(true);
        let source = self.host.project_dir.join(&unit.source);
        let (action, extension) = match self.kernels.output {
            Output::Ptx => ("-ptx", "ptx"),
            Output::Fatbin => ("-fatbin", "fatbin"),
            Output::Archive => (if is_relocatable { "-dc" } else { "-c" }, "o"),
        };
        let text = format!(
            "{}#include \"{}\"\n{}",
            launchers::definitions(&self.kernels.defines)?,
            plain_text(&source)?,
            launchers::after_source(unit)
        );
        // nvcc derives private symbols from the file's name, so that must be this source's alone.
        let stem = format!(
            "unit_{}",
            hash(&[
                super::units::symbol_prefix(self.host).as_bytes(),
                unit.source.as_os_str().as_encoded_bytes()
            ])
        );
        let (input, depfile, path) = (
            self.dir.join(format!("{stem}.cu")),
            self.dir.join(format!("{place}.d")),
            self.dir.join(format!("{stem}.{extension}")),
        );
        let content = self.headers.content_hash(&source).unwrap_or_default();
        let slot = self.cache.lock(&self.key(&[
            self.headers.portable(&text).as_bytes(),
            content.as_bytes(),
            stem.as_bytes(),
            action.as_bytes(),
            &[linking.is_none().into()],
        ]))?;
        let fingerprint =
            |headers: &[String]| self.headers.fingerprint(headers, files::dir_of(&source));
        let entry = match slot.find(fingerprint) {
            Some(entry) => files::write(&path, &entry.object).map(|()| entry)?,
            None => {
                files::write(&input, text)?;
                let mut command = self.toolchain.command(self.host, true);
                command.args(&self.toolchain.compile_flags).arg(action).arg(&input);
                match self.toolchain.is_msvc {
                    true => command.arg(format!("-Fo{}", path.display())),
                    false => command.arg("-o").arg(&path).args(["-MD", "-MF"]).arg(&depfile),
                };
                let mut entry = match self.run(&mut command, &path, &unit.source.to_string_lossy())
                {
                    Err(error) if linking.is_none() && needs_device_linking(&error.to_string()) => {
                        Entry {
                            messages: self.headers.portable(&error.to_string()),
                            ..Entry::default()
                        }
                    }
                    outcome => outcome?,
                };
                entry.headers =
                    self.headers.in_depfile(&files::read_text(&depfile).unwrap_or_default());
                // With no list of headers, nothing could tell when the entry goes stale.
                let is_sound =
                    !entry.headers.is_empty() && !self.headers.changed_meanwhile(&entry.headers);
                fingerprint(&entry.headers)
                    .filter(|_| is_sound)
                    .map_or(Ok(()), |fingerprint| slot.store(&fingerprint, &entry))?;
                entry
            }
        };
        self.headers.watch(self.host, &entry.headers);
        Ok(Product { path, messages: self.headers.local(&entry.messages), is_relocatable })
    }

    pub fn device_link(&self, objects: &[PathBuf]) -> Result<PathBuf> {
        let path = self.dir.join("device_link.o");
        let contents: String =
            objects.iter().filter_map(|object| self.headers.content_hash(object)).collect();
        let slot = self.cache.lock(&self.key(&[contents.as_bytes()]))?;
        if let Some(entry) = slot.find(|_| Some("linked".to_owned())) {
            return files::write(&path, entry.object).map(|()| path);
        }
        let mut command = self.toolchain.command(self.host, false);
        command.arg("-dlink").args(objects).arg("-o").arg(&path);
        if let Some(runtime) = &self.toolchain.device_runtime {
            command.arg(format!("-L{}", nvcc_path(files::dir_of(runtime))?));
        }
        slot.store("linked", &self.run(&mut command, &path, "the device code")?).map(|()| path)
    }

    fn run(&self, command: &mut Command, product: &Path, what: &str) -> Result<Entry> {
        let output = command
            .output()
            .map_err(|cause| Error::io("run", command.get_program().as_ref(), cause))?;
        let messages =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if !output.status.success() {
            return Err(Error::config(format!(
                "cannot compile {what} ({}):\n{}",
                output.status,
                messages.trim_end()
            )));
        }
        let object = std::fs::read(product)
            .map_err(|cause| Error::io("read the compiler's output", product, cause))?;
        Ok(Entry { headers: Vec::new(), messages: self.headers.portable(&messages), object })
    }

    /// Keeps the package's private cache from growing with every edit.
    pub fn forget_the_unused(&self) {
        if !self.is_cache_shared {
            self.cache.keep_only(&self.used_keys.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }
}
