//! Runs the compiler on each source, unless the cache has the result.

use super::cache::{Entry, KernelCache, Slot};
use super::digest::digest;
use super::failure::compile_error;
use super::placeholders::Placeholders;
use super::preprocessed::Preprocessed;
use super::toolchain::Toolchain;
use super::units::Unit;
use super::user_files::UserFiles;
use super::wrapper::symbol_prefix;
use super::{host_bodies, jobs, launchers, paths, user_files};
use crate::host::Host;
use crate::manifest::{Context, Kernels, Output};
use crate::util::error::{Error, Result};
use crate::util::files;
use crate::util::text::join;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

/// What nvcc prints when device code refers to another file's device code. The exit code does not
/// distinguish this case, so the messages are searched.
const DEVICE_LINKING_MESSAGES: [&str; 3] =
    ["Unresolved extern", "is treated as a static definition", "requires separate compilation"];

/// How many hex digits of a hash go into a generated file's name. More would only lengthen paths.
const FILE_ID_LEN: usize = 16;

/// The compilation of one package's kernels. Its methods may run on several threads at once.
#[derive(Debug)]
pub struct KernelBuild<'a> {
    host: &'a Host,
    kernels: &'a Kernels,
    toolchain: &'a Toolchain,
    /// Where generated sources and compiled files go.
    work_dir: &'a Path,
    out_dir: &'a Path,
    cache: KernelCache,
    /// Whether the cache is `CUDALINK_KERNEL_CACHE`, rather than the package's private one.
    is_cache_shared: bool,
    placeholders: Placeholders,
    /// The keys that this build has looked up. The private cache keeps only these.
    used_keys: Mutex<Vec<String>>,
    /// The first reason why a result was not cached.
    why_uncached: OnceLock<String>,
}

/// What one source was compiled to: an object, a PTX file or a fatbin.
#[derive(Debug)]
pub struct Product {
    pub path: PathBuf,
    /// What the compiler printed.
    pub messages: String,
    /// Whether the object has relocatable device code, which needs [`KernelBuild::device_link`].
    pub is_relocatable: bool,
}

/// Whether the device code of several sources is linked together, which nvcc's manual calls
/// [separate compilation].
///
/// [separate compilation]:
/// https://docs.nvidia.com/cuda/cuda-compiler-driver-nvcc/#using-separate-compilation-in-cuda
#[derive(Clone, Copy, Debug, PartialEq)]
enum DeviceLinking {
    On,
    Off,
    /// Compile without device linking, to find out whether it is needed. If nvcc fails with one of
    /// [`DEVICE_LINKING_MESSAGES`], that is not an error, and the result is cached like a success.
    Undecided,
}

/// One run of the compiler on one unit.
struct CompileJob<'a> {
    unit: &'a Unit,
    linking: DeviceLinking,
    /// The generated C++ file, which includes the source.
    input: PathBuf,
    /// The flag that tells the compiler what to produce, such as `-c` or `-ptx`.
    action: &'static str,
    output: PathBuf,
}

impl<'a> KernelBuild<'a> {
    /// Opens the cache, and asks cargo to watch the include directories.
    pub fn new(
        host: &'a Host,
        kernels: &'a Kernels,
        toolchain: &'a Toolchain,
        work_dir: &'a Path,
        out_dir: &'a Path,
    ) -> Result<Self> {
        // Watch whole directories, because a new header in one of them may shadow a header in use.
        for include in &kernels.include_dirs {
            user_files::watch_dir(host, &host.project_dir.join(include), out_dir);
        }

        let shared_cache = host.setting_path("CUDALINK_KERNEL_CACHE");
        let private_cache = out_dir.join("cudalink").join("cache");
        let toolkit = toolchain.toolkit.as_deref();
        Ok(Self {
            host,
            kernels,
            toolchain,
            work_dir,
            out_dir,
            cache: KernelCache::open(shared_cache.as_ref().unwrap_or(&private_cache))?,
            is_cache_shared: shared_cache.is_some(),
            placeholders: Placeholders::new(&host.project_dir, out_dir, toolkit),
            used_keys: Mutex::default(),
            why_uncached: OnceLock::new(),
        })
    }

    /// Compiles every unit, and returns the products in the same order.
    ///
    /// Device linking makes kernels slower. So unless the settings or flags turn it on or off, the
    /// units are first compiled without it. All are compiled again with device linking only if nvcc
    /// reports that some unit needs it.
    pub fn compile_all(&self, units: &[Unit]) -> Result<Vec<Product>> {
        let linking = self.requested_linking();
        let products = self.compile_in_parallel(units, linking)?;
        if linking == DeviceLinking::Undecided
            && products.iter().any(|product| asks_for_device_linking(&product.messages))
        {
            return self.compile_in_parallel(units, DeviceLinking::On);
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

    fn compile_in_parallel(&self, units: &[Unit], linking: DeviceLinking) -> Result<Vec<Product>> {
        jobs::run(self.host, units, |unit| self.compile(unit, linking))
    }

    fn compile(&self, unit: &Unit, linking: DeviceLinking) -> Result<Product> {
        let job = self.prepare_job(unit, linking)?;
        let entry = self.load_or_run(&job)?;

        files::write(&job.output, &entry.object)?;
        Ok(Product {
            path: job.output,
            messages: self.placeholders.to_local(&entry.messages),
            is_relocatable: linking == DeviceLinking::On,
        })
    }

    /// Writes the C++ file for `unit`, and describes the job that compiles it.
    fn prepare_job<'u>(&self, unit: &'u Unit, linking: DeviceLinking) -> Result<CompileJob<'u>> {
        let (action, extension) = match self.kernels.output {
            Output::Ptx => ("-ptx", "ptx"),
            Output::Fatbin => ("-fatbin", "fatbin"),
            Output::Archive if linking == DeviceLinking::On => ("-dc", "o"),
            Output::Archive => ("-c", "o"),
        };

        // nvcc derives the names of internal symbols from the file's name, so that name must be
        // unique among all the packages of a program.
        let package = symbol_prefix(self.host);
        let id = digest(&[package.as_bytes(), unit.source.as_os_str().as_encoded_bytes()]);
        let input = self.work_dir.join(format!("unit_{}.cu", &id[..FILE_ID_LEN]));

        let source = self.host.project_dir.join(&unit.source);
        files::write(&input, launchers::translation_unit(unit, &source, &self.kernels.defines)?)?;
        Ok(CompileJob { unit, linking, action, output: input.with_extension(extension), input })
    }

    /// Takes the job's result from the cache, or else runs the job and caches its result.
    fn load_or_run(&self, job: &CompileJob<'_>) -> Result<Entry> {
        let Self { host, toolchain, placeholders, .. } = self;
        let name = job.unit.source.display();
        let start = SystemTime::now();
        let Some(source) = Preprocessed::run(host, toolchain, placeholders, &job.input, job.action)
        else {
            let reason = format!(
                "the flags keep {name} from being preprocessed, so its headers are unknown"
            );
            return self.run_uncached(job, reason);
        };

        let toolkit = toolchain.toolkit.as_deref();
        let user_files = UserFiles::new(&source, &host.project_dir, toolkit, self.work_dir);
        user_files.watch(host, self.out_dir);

        if source.assembler_files.is_incomplete {
            let reason = format!("the file that an `.incbin` in {name} reads is unknown");
            return self.run_uncached(job, reason);
        }

        let slot = self.cache_slot(&[
            source.digest.as_bytes(),
            user_files.digest().as_bytes(),
            job.action.as_bytes(),
            &[u8::from(job.linking == DeviceLinking::Undecided)],
        ]);
        if let Some(entry) = slot.load() {
            return Ok(entry);
        }

        let entry = self.run_job(job)?;
        // Do not cache the result if a file was edited during the compilation. The key could then
        // describe the old text, and the object the new text.
        if !user_files.changed_since(start) {
            self.store(&slot, &entry);
        }
        Ok(entry)
    }

    /// Runs a job whose inputs are not all known. Nothing can show that its result is still fresh,
    /// so the next build runs it again.
    fn run_uncached(&self, job: &CompileJob<'_>, reason: String) -> Result<Entry> {
        self.why_uncached.get_or_init(|| reason);
        self.host.rerun_next_time();
        self.run_job(job)
    }

    /// Runs the compiler. With [`DeviceLinking::Undecided`], a failure for lack of device linking
    /// is not an error: the returned entry has the compiler's messages and an empty object.
    fn run_job(&self, job: &CompileJob<'_>) -> Result<Entry> {
        let mut command = self.toolchain.compile_command(self.host);
        command.arg(job.action).arg(&job.input);
        if self.toolchain.is_msvc {
            command.arg(format!("-Fo{}", job.output.display()));
        } else {
            command.arg("-o").arg(&job.output);
        }
        let (status, messages) = run_compiler(&mut command)?;

        let object = if status.success() {
            read_output(&job.output)?
        } else if job.linking == DeviceLinking::Undecided && asks_for_device_linking(&messages) {
            Vec::new()
        } else {
            return Err(compile_error(&job.unit.source.to_string_lossy(), status, &messages));
        };

        self.check_host_bodies(job, &object)?;

        // Drop the line in which MSVC echoes the input's file name, since that is not a warning.
        let input_name = files::name_of(&job.input);
        let warnings = join(messages.lines().filter(|line| *line != input_name), "\n");
        Ok(Entry { messages: self.placeholders.to_portable(&warnings), object })
    }

    /// Looks for the mistake that [`host_bodies`] describes, if `object` may have it.
    fn check_host_bodies(&self, job: &CompileJob<'_>, object: &[u8]) -> Result<()> {
        let checking_code = host_bodies::checking_code(object);
        if checking_code.is_empty() {
            return Ok(());
        }

        let input = job.input.with_extension("check.cu");
        files::write(
            &input,
            format!("#include \"{}\"{checking_code}\n", files::name_of(&job.input)),
        )?;
        let mut command = self.toolchain.compile_command(self.host);
        command.arg(job.action).arg(&input).arg("-o").arg(input.with_extension("o"));
        let (_, messages) = run_compiler(&mut command)?;

        match host_bodies::mistake_in(&job.unit.source.to_string_lossy(), &messages) {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// Links the device code of relocatable `objects` into one further object, and returns its
    /// path.
    pub fn device_link(&self, objects: &[PathBuf]) -> Result<PathBuf> {
        let output = self.work_dir.join("device_link.o");
        let runtime = self.toolchain.device_runtime.as_ref();

        let mut contents = Vec::new();
        for input in objects.iter().chain(runtime) {
            contents.push(read_output(input)?);
        }
        let contents: Vec<&[u8]> = contents.iter().map(Vec::as_slice).collect();
        let slot = self.cache_slot(&contents);
        if let Some(entry) = slot.load() {
            files::write(&output, entry.object)?;
            return Ok(output);
        }

        let mut command = self.toolchain.link_command(self.host);
        command.arg("-dlink").args(objects).arg("-o").arg(&output);
        if let Some(runtime) = runtime {
            command.arg(format!("-L{}", paths::for_nvcc(files::dir_of(runtime))?));
        }
        let (status, messages) = run_compiler(&mut command)?;
        if !status.success() {
            return Err(compile_error("the device code", status, &messages));
        }

        self.store(&slot, &Entry { messages: String::new(), object: read_output(&output)? });
        Ok(output)
    }

    /// Locks the cache's slot for compiling `inputs` with this toolchain and its flags.
    fn cache_slot(&self, inputs: &[&[u8]]) -> Slot {
        let flags = self.placeholders.to_portable(&self.toolchain.flags_as_text());
        let toolchain = [self.toolchain.identity.as_bytes(), flags.as_bytes()];
        let key = digest(&[&toolchain, inputs].concat());

        self.used_keys.lock().unwrap_or_else(PoisonError::into_inner).push(key.clone());
        self.cache.slot(&key)
    }

    /// Caches `entry`. A failure only becomes a warning, because a read-only or full cache must not
    /// fail the build.
    fn store(&self, slot: &Slot, entry: &Entry) {
        if let Err(error) = slot.store(entry) {
            self.why_uncached.get_or_init(|| format!("{error:?}"));
        }
    }

    /// Prunes the package's private cache, which would otherwise grow with every edit. Returns a
    /// warning if some result was not cached.
    pub fn finish(self) -> Option<String> {
        if !self.is_cache_shared {
            self.cache.keep_only(&self.used_keys.lock().unwrap_or_else(PoisonError::into_inner));
        }
        self.why_uncached.get().map(|reason| format!("kernels are not cached: {reason}"))
    }
}

fn asks_for_device_linking(messages: &str) -> bool {
    DEVICE_LINKING_MESSAGES.iter().any(|message| messages.contains(message))
}

/// Runs a compiler, and returns its exit status and everything that it printed.
fn run_compiler(command: &mut Command) -> Result<(ExitStatus, String)> {
    let output = command.output().map_err(|cause| {
        Error::tool(format!("cannot run {}", command.get_program().display())).with_source(cause)
    })?;
    let printed = [output.stdout, output.stderr].concat();
    Ok((output.status, String::from_utf8_lossy(&printed).into_owned()))
}

fn read_output(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::io("read the compiler's output", path, cause))
}
