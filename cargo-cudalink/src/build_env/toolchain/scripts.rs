//! Writes the scripts through which build scripts run C and C++ compilers.
//!
//! Each script runs the chosen compiler, and replaces `-march=native` as a [`CpuLevel`] says. There
//! is one directory of scripts for each level, so that a cache such as sccache can tell them apart.

use super::Toolchain;
use crate::build_env::env::{shim, write_script};
use crate::build_env::wrappers::CpuLevel;
use crate::helper::host::Host;
use crate::helper::util::files;
use crate::helper::util::text::shell_word;
use crate::provision::compilers::InstalledCompiler;
use anyhow::Result;
use itertools::Itertools;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const SCRIPT: &str = include_str!("compiler.sh");

const C_NAMES: [&str; 2] = ["cc", "gcc"];
const CXX_NAMES: [&str; 2] = ["c++", "g++"];
const CLANG_NAMES: [&str; 2] = ["clang", "clang++"];

/// The scripts for one toolchain.
#[derive(Debug)]
pub struct CompilerScripts {
    /// The shim, which has a directory for each level.
    pub dir: PathBuf,
    /// Variables such as `CXX`, each with the path of its script below a level's directory.
    pub variables: Vec<(String, PathBuf)>,
    /// The script that nvcc must use as its host compiler, unless it is to keep its caller's choice.
    pub for_nvcc: Option<PathBuf>,
}

/// The scripts to write, before there is a directory for them.
#[derive(Debug, Default)]
struct ScriptPlan {
    /// The program and the options that each script runs, by the script's path.
    commands: BTreeMap<PathBuf, Vec<String>>,
    variables: Vec<(String, PathBuf)>,
    for_nvcc: Option<PathBuf>,
}

impl CompilerScripts {
    /// Writes the scripts, unless they are there.
    pub fn new(host: &Host, toolchain: &Toolchain) -> Result<Self> {
        let mut plan = ScriptPlan::default();
        plan.add_default_compilers(host);
        match toolchain {
            Toolchain::Default => {}
            Toolchain::OtherCxx(path) => plan.replace_cxx(vec![path.display().to_string()]),
            Toolchain::ForNvcc(compiler) => {
                // The program is for this machine, so it may use any library that is installed here.
                let multiarch = format!("-idirafter/usr/include/{}", host.platform.multiarch());
                plan.add_gcc(host, compiler, &["-idirafter/usr/include".to_owned(), multiarch]);
            }
            Toolchain::ForGlibc(compiler) => plan.add_gcc(host, compiler, &[]),
        }

        let key = format!("{}{SCRIPT}", serde_json::to_string(&plan.commands)?);
        let dir = shim(host, "compilers", &key, |dir| plan.write(dir))?;
        let for_nvcc = plan.for_nvcc.map(|name| dir.join(CpuLevel::Baseline.dir_name()).join(name));
        Ok(Self { dir, variables: plan.variables, for_nvcc })
    }
}

impl ScriptPlan {
    /// Adds the compilers that are on `PATH` under their usual names, and those in `CC` and `CXX`.
    fn add_default_compilers(&mut self, host: &Host) {
        let values = ["CC", "CXX"].map(|variable| (variable, host.var_text(variable)));
        let in_variables = values.iter().flat_map(|(_, value)| value.split(' '));
        let names = [C_NAMES, CXX_NAMES, CLANG_NAMES].concat().into_iter().chain(in_variables);
        for name in names.filter(|name| !name.contains('/') && host.on_path(name).is_some()) {
            self.commands.insert(name.into(), vec![name.to_owned()]);
        }

        for (variable, value) in &values {
            if Path::new(value).is_absolute() && Path::new(value).is_file() {
                let script = Path::new(variable).join(&*files::name_of(value.as_ref()));
                self.set(&[variable], &script, vec![value.clone()]);
            }
        }
    }

    /// Makes every usual name of a C++ compiler run `command`.
    fn replace_cxx(&mut self, command: Vec<String>) {
        for name in CXX_NAMES {
            self.set(&["CXX", "CUDAHOSTCXX"], name.as_ref(), command.clone());
        }
        self.for_nvcc = Some("g++".into());
    }

    /// Makes an installed gcc the compiler for the host's platform.
    fn add_gcc(&mut self, host: &Host, compiler: &InstalledCompiler, options: &[String]) {
        // Debug information and `__FILE__` would otherwise name the directory of gcc's headers.
        let hide_dir = format!("-ffile-prefix-map={}=/gcc", compiler.dir.display());
        let command = |name: &str| {
            let program = compiler.program(name).display().to_string();
            [program, hide_dir.clone()].into_iter().chain(options.iter().cloned()).collect_vec()
        };

        if host.platform.is_foreign() {
            // The usual names stay with the compilers for this machine, which build tools need.
            let (triple, multiarch) =
                (host.platform.triple.replace('-', "_"), host.platform.multiarch());
            let [gcc, gxx] =
                ["gcc", "g++"].map(|name| PathBuf::from(format!("{multiarch}-{name}")));
            self.set(&[&format!("CC_{triple}")], &gcc, command("gcc"));
            self.set(&[&format!("CXX_{triple}"), "CUDAHOSTCXX"], &gxx, command("g++"));
            let ar = PathBuf::from(format!("{multiarch}-ar"));
            self.set(
                &[&format!("AR_{triple}")],
                &ar,
                vec![compiler.program("ar").display().to_string()],
            );
            self.for_nvcc = Some(gxx);
        } else {
            for name in C_NAMES {
                self.set(&["CC"], name.as_ref(), command("gcc"));
            }
            self.replace_cxx(command("g++"));
        }
    }

    /// Adds a script, and points `variables` at it.
    fn set(&mut self, variables: &[&str], script: &Path, command: Vec<String>) {
        self.commands.insert(script.to_owned(), command);
        self.variables.retain(|(name, _)| !variables.contains(&name.as_str()));
        self.variables.extend(variables.iter().map(|name| (name.to_string(), script.to_owned())));
    }

    fn write(&self, dir: &Path) -> Result<()> {
        for level in CpuLevel::ALL {
            let own_dir = dir.join(level.dir_name());
            for (script, command) in &self.commands {
                let definitions = format!(
                    "own_dir={}\nnative='{}'\nrun() {{ exec {} \"$@\"; }}\n",
                    shell_word(&own_dir.to_string_lossy()),
                    level.replacement().unwrap_or("keep"),
                    command.iter().map(|word| shell_word(word)).join(" "),
                );
                write_script(&own_dir.join(script), &(definitions + SCRIPT))?;
            }
        }
        Ok(())
    }
}
