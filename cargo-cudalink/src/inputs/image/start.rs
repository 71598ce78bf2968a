//! What a container starts: its entry point, and the programs that a launcher or script hands on
//! to.

use super::shell;
use crate::audit::StartProblem;
use crate::helper::host::FileSource;
use crate::helper::host::files::{dir_of, name_of};
use crate::helper::text::push_unique;
use crate::image::Image;
use crate::loader::Files;
use crate::storage::Permission;
use crate::text::lossy;
use goblin::elf::header::ELFMAG;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const SHELLS: [&str; 7] = ["sh", "bash", "dash", "ash", "zsh", "ksh", "busybox"];

/// Other programs that only run what they are given. A version may follow the name.
const LAUNCHERS: [&str; 24] = [
    "env",
    "tini",
    "tini-static",
    "dumb-init",
    "catatonit",
    "gosu",
    "su-exec",
    "setpriv",
    "nice",
    "sleep",
    "tail",
    "mpirun",
    "python",
    "pypy",
    "node",
    "bun",
    "deno",
    "java",
    "ruby",
    "perl",
    "uv",
    "mamba",
    "micromamba",
    "pixi",
];

/// The programs here come with the system, so that they load says nothing about an application.
const SYSTEM_DIRS: [&str; 4] = ["bin", "sbin", "usr/bin", "usr/sbin"];

/// Linux reads this much of a script's first line.
const FIRST_LINE_BYTES: usize = 256;

#[derive(Debug, Default)]
pub struct Start {
    /// The programs that the command line names, other than launchers.
    pub programs: Vec<PathBuf>,
    /// Launchers, interpreters, and the programs that scripts name.
    pub helpers: Vec<PathBuf>,
    /// Whether the entry point is a program that does the work itself.
    pub is_direct: bool,
    /// What scripts add to `LD_LIBRARY_PATH`.
    pub library_dirs: Vec<String>,
    pub problems: Vec<StartProblem>,
}

pub fn follow(image: &Image) -> Start {
    let mut follower =
        Follower { image, files: image.files(), start: Start::default(), scripts: Vec::new() };
    follower.start.problems.extend(image.user_problem.clone().map(StartProblem::UnknownUser));

    if let Some((command, arguments)) = image.config.command().split_first() {
        follower.entry_point(command, arguments);
    }
    follower.start
}

/// The file that a command's name stands for. One that may be executed is preferred.
pub fn find_command(image: &Image, files: &Files, name: &str) -> Option<PathBuf> {
    let in_dir = |dir: &str| files.rooted(&image.config.absolute(dir).join(name));
    let is_hidden =
        |path: &Path| files.status(path).is_err_and(|it| it.kind() == ErrorKind::PermissionDenied);

    if name.contains('/') {
        return Some(in_dir("")).filter(|path| files.exists(path) || is_hidden(path));
    }
    let mut candidates = Vec::from_iter(image.config.path_variable().split(':').map(in_dir));
    candidates.retain(|path| files.is_file(path));
    candidates.iter().find(|path| may_execute(files, path)).or(candidates.first()).cloned()
}

fn may_execute(files: &Files, path: &Path) -> bool {
    files.is_file(path)
        && files.status(path).is_ok_and(|status| status.rights.anyone_executes())
        && files.storage.user_may(Permission::Execute, &files.real(path))
}

#[derive(Debug)]
struct Follower<'i> {
    image: &'i Image,
    files: Files,
    start: Start,
    /// Those that have been read.
    scripts: Vec<PathBuf>,
}

impl Follower<'_> {
    fn entry_point(&mut self, command: &str, arguments: &[String]) {
        let Some(path) = self.find(command) else {
            let path_variable = self.image.config.path_variable().to_owned();
            let command = command.to_owned();
            return self.start.problems.push(StartProblem::NotFound { command, path_variable });
        };

        let head = self.head(&path);
        if head.starts_with(ELFMAG) && !self.is_one_of(&path, &SHELLS) && !self.is_launcher(&path) {
            self.start.is_direct = true;
            return self.start.programs.push(path);
        }

        if head.starts_with(ELFMAG) {
            self.start.helpers.push(path);
        } else if let Err(problem) = self.script(&path, &head) {
            return self.start.problems.push(problem);
        }
        self.arguments(arguments);
    }

    /// Linux starts a script through the interpreter in its first line, which gets one argument.
    fn script(&mut self, path: &Path, head: &[u8]) -> Result<(), StartProblem> {
        let script = Path::new("/").join(path.strip_prefix(&self.image.path).unwrap_or(path));
        if !self.files.is_dir(path)
            && (!may_execute(&self.files, path) || self.files.content(path).is_err())
        {
            return Err(StartProblem::NotExecutable(script));
        }
        let Some(rest) = head.strip_prefix(b"#!") else {
            return Err(StartProblem::UnknownFormat(script));
        };

        let line = lossy(rest.split(|byte| *byte == b'\n').next().unwrap_or_default());
        let mut words = line.split([' ', '\t']).filter(|word| !word.is_empty());
        let interpreter = words.next().unwrap_or_default();
        let mut names = vec![interpreter];
        if interpreter.ends_with("/env") {
            names.extend(words.find(|word| !word.starts_with('-') && !word.contains('=')));
        }

        for name in names {
            let Some(program) = self.find(name) else {
                return Err(StartProblem::MissingInterpreter { script, interpreter: name.into() });
            };
            if self.is_one_of(&program, &SHELLS) {
                self.read_shell_script(path);
            }
            if self.head(&program).starts_with(ELFMAG) {
                push_unique(&mut self.start.helpers, program);
            }
        }
        Ok(())
    }

    /// An argument may be a whole command line, as that of `sh -c` is.
    fn arguments(&mut self, arguments: &[String]) {
        let words = shell::words(&arguments.join(" "), &self.image.config);
        let first = words.iter().find(|word| !word.starts_with('-') && *word != "exec");
        if let Some(path) = first.filter(|it| it.starts_with('/') && !it.contains(['$', '*']))
            && self.find(path).is_none()
        {
            self.start.problems.push(StartProblem::MissingArgument(path.clone()));
        }

        for program in self.programs_among(&words) {
            if self.is_launcher(&program) || self.is_one_of(&program, &SHELLS) {
                push_unique(&mut self.start.helpers, program);
            } else if !self.is_the_systems(&program) {
                push_unique(&mut self.start.programs, program);
            }
        }
    }

    fn read_shell_script(&mut self, path: &Path) {
        const MOST_SCRIPTS: usize = 100;
        if self.scripts.len() >= MOST_SCRIPTS || self.scripts.contains(&self.files.real(path)) {
            return;
        }
        self.scripts.push(self.files.real(path));

        let words = shell::words(&self.files.text(path), &self.image.config);
        for program in self.programs_among(&words) {
            if !self.is_the_systems(&program) {
                push_unique(&mut self.start.helpers, program);
            }
        }
    }

    /// On the way, this reads the shell scripts that the words name, and what they set.
    fn programs_among(&mut self, words: &[String]) -> Vec<PathBuf> {
        let mut programs = Vec::new();
        for word in words {
            self.start.library_dirs.extend(shell::library_dirs(word));
            let Some(path) = self.find(word) else { continue };

            if self.files.object(&path).is_some_and(|it| it.elf().is_some() && it.is_executable()) {
                programs.push(path);
            } else if word.ends_with(".sh") {
                self.read_shell_script(&path);
            }
        }
        programs
    }

    fn find(&self, name: &str) -> Option<PathBuf> {
        find_command(self.image, &self.files, name)
    }

    /// The kernel reads it, so the user needs no permission to.
    fn head(&self, path: &Path) -> Vec<u8> {
        let content = self.files.storage.content(&self.files.real(path));
        content.and_then(|it| it.head(FIRST_LINE_BYTES)).unwrap_or_default()
    }

    fn is_launcher(&self, path: &Path) -> bool {
        self.is_one_of(path, &LAUNCHERS)
    }

    fn is_one_of(&self, path: &Path, names: &[&str]) -> bool {
        let is_version = |letter: char| letter.is_ascii_digit() || letter == '.';
        [path, &self.files.real(path)]
            .iter()
            .any(|it| names.contains(&name_of(it).trim_end_matches(is_version)))
    }

    fn is_the_systems(&self, path: &Path) -> bool {
        let real = self.files.real(path);
        SYSTEM_DIRS.iter().any(|dir| dir_of(&real) == self.image.path.join(dir))
    }
}
