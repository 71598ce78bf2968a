//! Parses the cargo command that `exec` is asked to run.
//!
//! Only the flags that decide what is built are read. Any other flag is skipped, so the flags of
//! later releases of cargo do no harm.

use super::flags::CargoFlags;
use anyhow::Result;
use lexopt::Arg::{Long, Short, Value};
use lexopt::{Parser, ValueExt};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The flags that are ignored here and take a value. They are listed so that the value is not
/// mistaken for a positional argument.
const FLAGS_WITH_VALUE: [&str; 5] = ["artifact-dir", "color", "jobs", "message-format", "root"];

/// The subcommands that do nothing but build, so that running one again does no harm.
const BUILDS: [&str; 7] = ["build", "check", "clippy", "doc", "install", "rustc", "zigbuild"];

/// The flags with which a subcommand builds nothing, or changes sources.
const NOT_JUST_BUILDING: [&str; 3] = ["help", "list", "fix"];

/// What a cargo command is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// It only builds, as `cargo build` and `cargo install` do.
    Build,
    /// It builds, and then runs what it has built, as `cargo run` and `cargo test` do.
    BuildAndRun,
    /// Anything else, or it is not known.
    Other,
}

/// What a cargo command line asks to be built.
#[derive(Debug, Default)]
pub struct Invocation {
    /// The subcommand, with a built-in alias such as `b` expanded. It is empty if there is none.
    pub subcommand: String,
    pub flags: CargoFlags,
    /// The value of `--target-dir`.
    pub target_dir: Option<PathBuf>,
    /// The words after the subcommand that are no flags, such as the crates to install.
    pub operands: Vec<String>,
    /// The long flags that have no meaning here besides [`purpose`](Self::purpose).
    other_flags: Vec<String>,
    /// The position of the first word after the subcommand, in the whole command.
    after_subcommand: usize,
    /// How many words at the end are for the built program.
    words_for_program: usize,
    /// Whether a flag names the program, test or example to build.
    names_target: bool,
    /// The profile that `--profile`, `--release` or `--debug` names.
    named_profile: Option<String>,
    /// Whether a flag selects tests, examples or benchmarks.
    has_dev_targets: bool,
    /// The value of `cargo install --path`.
    install_path: Option<PathBuf>,
}

impl Invocation {
    /// Parses a command, or returns `None` if its program is not cargo. The command's flags are
    /// added to a copy of `flags`.
    pub fn parse(command: &[OsString], flags: &CargoFlags) -> Option<Self> {
        let (program, arguments) = command.split_first()?;
        if Path::new(program).file_stem()? != "cargo" {
            return None;
        }

        // A mistake in the arguments is ignored here, because cargo will report it.
        let mut invocation = Self { flags: flags.clone(), ..Self::default() };
        invocation.read_arguments(&mut Parser::from_args(arguments)).ok();

        if invocation.subcommand == "install" {
            invocation.flags.manifest_path =
                invocation.install_path.as_ref().map(|dir| dir.join("Cargo.toml"));
        }
        // cargo-zigbuild takes a glibc after the triple, as in `x86_64-unknown-linux-gnu.2.28`.
        if invocation.subcommand == "zigbuild"
            && let Some(triple) = &mut invocation.flags.target
            && let Some(dot) = triple.find(".2.")
        {
            triple.truncate(dot);
        }
        Some(invocation)
    }

    /// Reads cargo's arguments, and stops where the arguments of a built program start.
    fn read_arguments(&mut self, parser: &mut Parser) -> Result<()> {
        let all_words = words_left(parser);
        let flags = &mut self.flags;
        while !is_at_double_dash(parser)
            && let Some(argument) = parser.next()?
        {
            match argument {
                Value(word) if self.subcommand.is_empty() => {
                    // A word such as `+nightly` is for rustup.
                    if !word.to_string_lossy().starts_with('+') {
                        self.subcommand = expand_alias(&word.string()?).to_owned();
                        self.after_subcommand = 1 + all_words - words_left(parser);
                    }
                }
                // The program's own arguments start here.
                Value(_) if self.subcommand == "run" => {
                    self.words_for_program = 1 + words_left(parser);
                    return Ok(());
                }
                Value(word) => self.operands.push(word.to_string_lossy().into_owned()),

                Short('F') | Long("features") => {
                    flags.features.features.push(string_value(parser)?)
                }
                Long("all-features") => flags.features.all_features = true,
                Long("no-default-features") => flags.features.no_default_features = true,
                Short('p') | Long("package") => flags.workspace.package.push(string_value(parser)?),
                Long("workspace" | "all") => flags.workspace.workspace = true,
                Long("exclude") => flags.workspace.exclude.push(string_value(parser)?),
                Long("manifest-path") => flags.manifest_path = Some(parser.value()?.into()),
                Long("target") => flags.target = Some(string_value(parser)?),
                Long("config") => flags.config.push(string_value(parser)?),
                Long("locked") => flags.locked = true,
                Long("offline") => flags.offline = true,
                Long("frozen") => flags.frozen = true,
                Short('q') | Long("quiet") => flags.verbosity.quiet = true,

                Long("path") => self.install_path = Some(parser.value()?.into()),
                Long("target-dir") => self.target_dir = Some(parser.value()?.into()),
                Long("profile") => self.named_profile = Some(string_value(parser)?),
                Short('r') | Long("release") => self.named_profile = Some("release".to_owned()),
                Long("debug") => self.named_profile = Some("dev".to_owned()),
                Long("all-targets" | "tests" | "examples" | "benches") => {
                    self.has_dev_targets = true;
                }
                Long(kind @ ("bin" | "test" | "example" | "bench")) => {
                    self.has_dev_targets |= kind != "bin";
                    self.names_target = true;
                    parser.value()?;
                }
                Short('h') => self.other_flags.push("help".to_owned()),

                // Any other flag is skipped, together with its value.
                Short('C' | 'j' | 'Z') => drop(parser.value()?),
                Long(name) if FLAGS_WITH_VALUE.contains(&name) => drop(parser.value()?),
                Long(name) => {
                    self.other_flags.push(name.to_owned());
                    parser.optional_value();
                }
                Short(_) => {}
            }
        }
        self.words_for_program = words_left(parser);
        Ok(())
    }

    /// Tells what the command is for.
    pub fn purpose(&self) -> Purpose {
        let has_flag = |name: &str| self.other_flags.iter().any(|flag| flag == name);
        let runs_tests = matches!(self.subcommand.as_str(), "test" | "bench")
            || (self.subcommand == "nextest"
                && self.operands.first().is_some_and(|word| word == "run"));

        if NOT_JUST_BUILDING.into_iter().any(has_flag) {
            Purpose::Other
        } else if BUILDS.contains(&self.subcommand.as_str()) || (runs_tests && has_flag("no-run")) {
            Purpose::Build
        } else if runs_tests || self.subcommand == "run" {
            Purpose::BuildAndRun
        } else {
            Purpose::Other
        }
    }

    /// Turns `command`, which this was parsed from, into one that builds the same and runs nothing.
    /// `default_run` is the program that `cargo run` takes if none is named.
    pub fn build_only(&self, command: &[OsString], default_run: Option<&str>) -> Vec<OsString> {
        if self.purpose() != Purpose::BuildAndRun {
            return command.to_vec();
        }

        let mut words = command[..command.len() - self.words_for_program].to_vec();
        if self.subcommand != "run" {
            // Cargo cannot build the examples in documentation without running them.
            for word in words.iter_mut().filter(|word| *word == "--doc") {
                *word = "--lib".into();
            }
            words.push("--no-run".into());
            return words;
        }

        words[self.after_subcommand - 1] = "build".into();
        match default_run {
            _ if self.names_target => {}
            Some(name) => words.push(format!("--bin={name}").into()),
            None => words.push("--bins".into()),
        }
        words
    }

    /// Puts flags right after the subcommand, in a command that starts like this one.
    pub fn add_flags(&self, command: &mut Vec<OsString>, flags: &[OsString]) {
        command.splice(self.after_subcommand..self.after_subcommand, flags.iter().cloned());
    }

    /// Whether the command builds a local project. `cargo install` without `--path` does not.
    pub fn builds_project(&self) -> bool {
        self.subcommand != "install" || self.install_path.is_some()
    }

    /// Whether the subcommand is known to leave all that it builds in the target directory.
    pub fn stays_in_target_dir(&self) -> bool {
        self.profile().is_some() && self.subcommand != "install"
    }

    /// Whether the command builds tests, examples or benchmarks.
    pub fn uses_dev_dependencies(&self) -> bool {
        self.has_dev_targets || ["test", "bench", "nextest"].contains(&self.subcommand.as_str())
    }

    /// Returns the profile that the command builds with, or `None` if the subcommand is not known
    /// to build.
    pub fn profile(&self) -> Option<&str> {
        let default = match self.subcommand.as_str() {
            "install" | "bench" => "release",
            "build" | "run" | "test" | "check" | "clippy" | "doc" | "rustc" => "dev",
            "nextest" | "zigbuild" | "cudalink" => "dev",
            _ => return None,
        };

        // The profiles `test` and `bench` build into the same directories as `dev` and `release`,
        // so return those names.
        Some(match self.named_profile.as_deref().unwrap_or(default) {
            "test" => "dev",
            "bench" => "release",
            profile => profile,
        })
    }
}

/// Counts the arguments that the parser has not come to.
fn words_left(parser: &mut Parser) -> usize {
    parser.try_raw_args().map_or(0, |rest| rest.as_slice().len())
}

/// Whether the next argument is `--`, which lexopt would skip silently.
fn is_at_double_dash(parser: &mut Parser) -> bool {
    parser.try_raw_args().is_some_and(|rest| rest.peek() == Some("--".as_ref()))
}

/// Takes the value of the current flag, as a string.
fn string_value(parser: &mut Parser) -> Result<String> {
    Ok(parser.value()?.string()?)
}

/// Expands cargo's built-in aliases for the subcommands that build.
fn expand_alias(subcommand: &str) -> &str {
    match subcommand {
        "b" => "build",
        "c" => "check",
        "d" => "doc",
        "r" => "run",
        "t" => "test",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<Invocation> {
        let command: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        Invocation::parse(&command, &CargoFlags::default())
    }

    #[test]
    fn flags_are_read_in_every_spelling_and_unknown_ones_pass() {
        let line = "/bin/cargo +beta -q b --new=1 -vrFa --features=b -j 4 -p x --keep-going -F c";
        let invocation = parse(line).unwrap();

        assert_eq!(invocation.subcommand, "build");
        assert_eq!(invocation.flags.features.features, ["a", "b", "c"]);
        assert_eq!(invocation.flags.workspace.package, ["x"]);
        assert_eq!(invocation.profile(), Some("release"));
        assert!(parse("cmake --build .").is_none());
    }

    #[test]
    fn a_programs_own_arguments_are_not_cargos() {
        for line in ["cargo run --bin a -F b file -F c", "cargo test name -F b -- -F c"] {
            assert_eq!(parse(line).unwrap().flags.features.features, ["b"], "{line}");
        }
    }

    #[test]
    fn a_command_that_runs_has_a_part_that_only_builds() {
        for (line, expected) in [
            ("cargo +beta r -r file -F c", "cargo +beta build -r --bin=main"),
            ("cargo run --example e -- --bin x", "cargo build --example e"),
            ("cargo test name --doc -- --nocapture", "cargo test name --lib --no-run"),
            ("cargo rustc -- -g", "cargo rustc -- -g"),
        ] {
            let command: Vec<OsString> = line.split(' ').map(OsString::from).collect();
            let words = parse(line).unwrap().build_only(&command, Some("main"));
            assert_eq!(words.join(" ".as_ref()), expected);
        }
        for line in ["cargo publish", "cargo clippy --fix", "cargo run -h", "cargo xtask build"] {
            assert_eq!(parse(line).unwrap().purpose(), Purpose::Other, "{line}");
        }
    }

    #[test]
    fn install_builds_a_project_only_with_a_path() {
        assert!(!parse("cargo install tool").unwrap().builds_project());
        let flags = parse("cargo install --path tool").unwrap().flags;
        assert_eq!(flags.manifest_path.unwrap(), Path::new("tool/Cargo.toml"));
    }
}
