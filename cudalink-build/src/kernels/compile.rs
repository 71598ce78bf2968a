//! Compiling each source, or taking it from the cache.

use super::cache::{Cache, Entry, hash};
use super::headers::Headers;
use super::nvcc::nvcc_path;
use super::toolchain::Toolchain;
use super::units::Unit;
use super::wrapper::symbol_prefix;
use super::{jobs, launchers};
use crate::config::{Context, Kernels, Output};
use crate::error::{Error, Result};
use crate::host::{Host, files};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, PoisonError};

/// What nvcc prints when device code refers to another file's. It has no exit code for that.
const SIGNS_OF_DEVICE_LINKING: [&str; 3] =
    ["Unresolved extern", "is treated as a static definition", "requires separate compilation"];

/// Device linking reads no headers, so its entries all have this fingerprint.
const LINKED: &str = "linked";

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

/// An object, PTX file or fatbin.
#[derive(Debug)]
pub struct Product {
    pub path: PathBuf,
    /// What the compiler printed.
    pub messages: String,
    pub is_relocatable: bool,
}

/// Whether the device code of several sources is linked together.
#[derive(Clone, Copy, Debug, PartialEq)]
enum DeviceLinking {
    On,
    Off,
    /// Off, to see whether nvcc complains. A failure for want of it is a result, and is cached.
    Undecided,
}

/// One run of the compiler on one unit.
struct Job<'a> {
    unit: &'a Unit,
    linking: DeviceLinking,
    /// The generated C++, which includes the source.
    text: String,
    /// The file name of the input and the output, without the extension.
    stem: String,
    /// The flag that says what to make.
    action: &'static str,
    output: PathBuf,
}

impl<'a> Build<'a> {
    pub fn new(
        host: &'a Host,
        kernels: &'a Kernels,
        toolchain: &'a Toolchain,
        dir: &'a Path,
        out_dir: &Path,
    ) -> Result<Self> {
        let include_dirs: Vec<PathBuf> =
            kernels.include_dirs.iter().map(|include| host.project_dir.join(include)).collect();
        // A new header may come before one in use. A directory that holds `target` always changes.
        for include in &include_dirs {
            if !files::real(out_dir).starts_with(files::real(include)) {
                host.disk.watch(include);
            }
        }

        let shared_cache = host.setting_path("CUDALINK_KERNEL_CACHE");
        let private_cache = out_dir.join("cudalink").join("cache");
        let toolkit = toolchain.toolkit.as_deref();
        Ok(Self {
            host,
            kernels,
            toolchain,
            dir,
            cache: Cache::open(shared_cache.as_ref().unwrap_or(&private_cache))?,
            is_cache_shared: shared_cache.is_some(),
            headers: Headers::new(&host.project_dir, out_dir, dir, toolkit, include_dirs),
            used_keys: Mutex::default(),
        })
    }

    /// Device linking costs speed, so it is used only once nvcc has shown that it is needed.
    pub fn compile_all(&self, units: &[Unit]) -> Result<Vec<Product>> {
        let compile_with =
            |linking| jobs::run(self.host, units, |unit| self.compile(unit, linking));

        let linking = self.requested_linking();
        let products = compile_with(linking)?;
        if linking == DeviceLinking::Undecided
            && products.iter().any(|product| asks_for_device_linking(&product.messages))
        {
            return compile_with(DeviceLinking::On);
        }
        Ok(products)
    }

    fn requested_linking(&self) -> DeviceLinking {
        if self.toolchain.context == Context::Cpu || self.kernels.output != Output::Archive {
            return DeviceLinking::Off;
        }
        match self.kernels.device_link {
            Some(true) => DeviceLinking::On,
            Some(false) => DeviceLinking::Off,
            None if self.toolchain.must_device_link => DeviceLinking::On,
            None => DeviceLinking::Undecided,
        }
    }

    fn compile(&self, unit: &Unit, linking: DeviceLinking) -> Result<Product> {
        let source = self.host.project_dir.join(&unit.source);
        let job = self.job(unit, &source, linking)?;
        let slot = self.cache.lock(&self.key(&[
            self.headers.portable(&job.text).as_bytes(),
            self.headers.content_hash(&source).unwrap_or_default().as_bytes(),
            job.stem.as_bytes(),
            job.action.as_bytes(),
            &[u8::from(linking == DeviceLinking::Undecided)],
        ]))?;
        let fingerprint = |list: &[String]| self.headers.fingerprint(list, files::dir_of(&source));

        let entry = if let Some(entry) = slot.find(fingerprint) {
            files::write(&job.output, &entry.object)?;
            entry
        } else {
            let entry = self.run_job(&job)?;
            // With no list of headers, nothing could tell when the entry goes stale.
            if !entry.headers.is_empty()
                && !self.headers.changed_meanwhile(&entry.headers)
                && let Some(fingerprint) = fingerprint(&entry.headers)
            {
                slot.store(&fingerprint, &entry)?;
            }
            entry
        };

        self.headers.watch(self.host, &entry.headers);
        Ok(Product {
            path: job.output,
            messages: self.headers.local(&entry.messages),
            is_relocatable: linking == DeviceLinking::On,
        })
    }

    fn job<'u>(&self, unit: &'u Unit, source: &Path, linking: DeviceLinking) -> Result<Job<'u>> {
        let (action, extension) = match self.kernels.output {
            Output::Ptx => ("-ptx", "ptx"),
            Output::Fatbin => ("-fatbin", "fatbin"),
            Output::Archive if linking == DeviceLinking::On => ("-dc", "o"),
            Output::Archive => ("-c", "o"),
        };
        let text = launchers::translation_unit(unit, source, &self.kernels.defines)?;

        // nvcc derives private symbols from the file's name, so that must be this source's alone.
        let package = symbol_prefix(self.host);
        let id = hash(&[package.as_bytes(), unit.source.as_os_str().as_encoded_bytes()]);
        let stem = format!("unit_{id}");
        let output = self.dir.join(&stem).with_extension(extension);
        Ok(Job { unit, linking, text, stem, action, output })
    }

    fn run_job(&self, job: &Job<'_>) -> Result<Entry> {
        let (input, depfile) = (job.output.with_extension("cu"), job.output.with_extension("d"));
        files::write(&input, &job.text)?;

        let mut command = self.toolchain.compile_command(self.host);
        command.arg(job.action).arg(&input);
        if self.toolchain.is_msvc {
            command.arg(format!("-Fo{}", job.output.display()));
        } else {
            command.arg("-o").arg(&job.output).args(["-MD", "-MF"]).arg(&depfile);
        }
        let (status, messages) = run(&mut command)?;

        let object = if status.success() {
            read_output(&job.output)?
        } else if job.linking == DeviceLinking::Undecided && asks_for_device_linking(&messages) {
            Vec::new()
        } else {
            return Err(failure(&job.unit.source.to_string_lossy(), status, &messages));
        };
        let headers = self.headers.in_depfile(&files::read_text(&depfile).unwrap_or_default());
        Ok(Entry { headers, messages: self.headers.portable(&messages), object })
    }

    /// Links the device code of relocatable objects into one further object.
    pub fn device_link(&self, objects: &[PathBuf]) -> Result<PathBuf> {
        let output = self.dir.join("device_link.o");
        let hashes: String =
            objects.iter().filter_map(|it| self.headers.content_hash(it)).collect();
        let slot = self.cache.lock(&self.key(&[hashes.as_bytes()]))?;
        if let Some(entry) = slot.find(|_| Some(LINKED.to_owned())) {
            files::write(&output, entry.object)?;
            return Ok(output);
        }

        let mut command = self.toolchain.link_command(self.host);
        command.arg("-dlink").args(objects).arg("-o").arg(&output);
        if let Some(runtime) = &self.toolchain.device_runtime {
            command.arg(format!("-L{}", nvcc_path(files::dir_of(runtime))?));
        }
        let (status, messages) = run(&mut command)?;
        if !status.success() {
            return Err(failure("the device code", status, &messages));
        }

        slot.store(LINKED, &Entry { object: read_output(&output)?, ..Entry::default() })?;
        Ok(output)
    }

    /// The cache key of `inputs` under this toolchain.
    fn key(&self, inputs: &[&[u8]]) -> String {
        let flags = self.headers.portable(&self.toolchain.flags_as_text());
        let mut parts = vec![
            self.toolchain.identity.as_bytes(),
            flags.as_bytes(),
            launchers::HEADER.as_bytes(),
        ];
        parts.extend(inputs);

        let key = hash(&parts);
        self.used_keys.lock().unwrap_or_else(PoisonError::into_inner).push(key.clone());
        key
    }

    /// Keeps the package's private cache from growing with every edit.
    pub fn forget_unused_entries(&self) {
        if !self.is_cache_shared {
            self.cache.keep_only(&self.used_keys.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }
}

fn asks_for_device_linking(messages: &str) -> bool {
    SIGNS_OF_DEVICE_LINKING.iter().any(|sign| messages.contains(sign))
}

/// The compiler's exit status, and all that it printed.
fn run(command: &mut Command) -> Result<(ExitStatus, String)> {
    let output = command.output().map_err(|cause| {
        Error::tool(format!("cannot run {}", command.get_program().display())).with_source(cause)
    })?;
    let printed = [output.stdout, output.stderr].concat();
    Ok((output.status, String::from_utf8_lossy(&printed).into_owned()))
}

fn failure(what: &str, status: ExitStatus, messages: &str) -> Error {
    Error::tool(format!("cannot compile {what} ({status}):\n{}", messages.trim_end()))
}

fn read_output(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::io("read the compiler's output", path, cause))
}
