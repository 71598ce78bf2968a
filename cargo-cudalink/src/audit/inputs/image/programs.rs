//! Finding the file that a command names in an image, and classifying that program.

use super::shell::{Shell, UNKNOWN, is_known, matching_paths, parse_assignment};
use super::start::Importance;
use crate::helper::host::FileSource;
use crate::helper::util::files::{dir_of, name_of, with_slashes};
use crate::loader::Files;
use crate::vfs::Permission;
use crate::vfs::image::Image;
use itertools::Itertools;
use std::path::{Path, PathBuf};

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "ash", "zsh", "ksh"];

const LAUNCHERS: [&str; 5] = ["tini", "tini-static", "dumb-init", "catatonit", "nohup"];

/// The system's tools that run a command after arguments of their own, with all their variables.
const TRANSPARENT_TOOLS: [&str; 13] = [
    "chrt", "flock", "ionice", "nice", "numactl", "prlimit", "setpriv", "setsid", "stdbuf",
    "taskset", "time", "timeout", "xargs",
];

/// The system's tools that run a command, and may drop some of their variables first.
const FILTERING_TOOLS: [&str; 5] = ["sudo", "doas", "runuser", "mpirun", "mpiexec"];

/// The names of glibc's loader, without their last number.
const LOADERS: [&str; 2] = ["ld-linux-x86-64.so", "ld-linux-aarch64.so"];

/// The programs whose subcommand `run` activates an environment, which may set any variable.
const ENVIRONMENT_MANAGERS: [&str; 4] = ["conda", "mamba", "micromamba", "pixi"];

const USER_SWITCHERS: [&str; 2] = ["gosu", "su-exec"];

const INTERPRETERS: [&str; 14] = [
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
    "sleep",
    "tail",
];

/// The directories of the base system's programs. Whether those programs load says nothing about
/// the image's application.
const SYSTEM_DIRS: [&str; 4] = ["bin", "sbin", "usr/bin", "usr/sbin"];

/// What a program does with its arguments, judging by the program's name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProgramKind {
    /// A shell, whose code the audit reads.
    Shell,
    /// A program such as `tini`, which runs the command that follows its flags.
    Launcher,
    /// `env`, a launcher that changes variables.
    Env,
    /// A program such as `timeout`, which may run a command, and passes its variables on.
    TransparentTool,
    /// A program such as `sudo`, which may run a command without some of its variables.
    FilteringTool,
    /// The loader itself, which takes a library path and then a program.
    Loader,
    Ldconfig,
    /// A program such as `gosu`, which takes a user and then a command.
    UserSwitcher,
    /// A program such as Python, which runs code that the audit cannot read. `sleep` and `tail` are
    /// included, because they keep a container alive so that unknown commands can be run in it.
    Interpreter,
    Other,
}

/// Looks up the programs of an image.
#[derive(Debug)]
pub struct ProgramFinder {
    /// The path below which the image's files appear.
    root: PathBuf,
    /// The image's files, as root sees them. They distinguish a file that the container's user may
    /// not access from a file that is absent.
    pub all_files: Files,
}

impl ProgramFinder {
    /// Makes a finder for the files of `image`.
    pub fn new(image: &Image) -> Self {
        Self { root: image.path.clone(), all_files: Files::new(image.storage_as_root()) }
    }

    /// Finds the file that `shell` would start for the command `name`. `users_files` is the image
    /// as the container's user sees it. On `PATH`, the first match that this user may execute wins,
    /// or else the first match.
    pub fn find(&self, name: &str, shell: &Shell, users_files: &Files) -> Option<PathBuf> {
        if name.contains('/') {
            let path = self.path_in_dir(&shell.working_dir, name);
            return self.all_files.exists(&path).then_some(path);
        }

        let candidates: Vec<PathBuf> = shell
            .path_variable()
            .split(':')
            .filter(|dir| is_known(dir))
            .map(|dir| self.path_in_dir(&shell.absolute(dir), name))
            .filter(|path| self.all_files.is_file(path))
            .collect();
        let executable = candidates.iter().find(|path| may_execute(users_files, path));
        executable.or(candidates.first()).cloned()
    }

    /// Lists the programs that a partly unknown name such as `app-$gpu` may stand for, as paths in
    /// the container. A name whose last part is wholly unknown gives none.
    pub fn candidates_for(&self, name: &str, shell: &Shell) -> Vec<String> {
        if !name.rsplit('/').next().is_some_and(|last| last.contains(char::is_alphanumeric)) {
            return Vec::new();
        }
        let pattern = glob::Pattern::escape(name).split(UNKNOWN).join("*");
        let patterns = if name.contains('/') {
            vec![pattern]
        } else {
            shell.path_variable().split(':').map(|dir| format!("{dir}/{pattern}")).collect()
        };

        let files = &self.all_files;
        let paths =
            patterns.iter().filter_map(|pattern| matching_paths(files, shell, pattern)).flatten();
        let in_image = |path: &str| files.real(&files.rooted(&shell.absolute(path)));
        paths
            .filter(|path| may_execute(files, &in_image(path)))
            .unique_by(|path| in_image(path))
            .collect()
    }

    /// Joins `name` to a directory of the container, and converts the result to a path on this
    /// machine without `.` components.
    fn path_in_dir(&self, container_dir: &Path, name: &str) -> PathBuf {
        self.all_files.rooted(&container_dir.join(name)).components().collect()
    }

    /// Classifies a program by its own name, and by the name of the file that it is a symlink to.
    pub fn kind_of(&self, program: &Path) -> ProgramKind {
        let real_path = self.all_files.real(program);
        let names_by_kind = [
            (&SHELLS[..], ProgramKind::Shell),
            (&LAUNCHERS, ProgramKind::Launcher),
            (&["env"], ProgramKind::Env),
            (&TRANSPARENT_TOOLS, ProgramKind::TransparentTool),
            (&FILTERING_TOOLS, ProgramKind::FilteringTool),
            (&LOADERS, ProgramKind::Loader),
            (&["ldconfig"], ProgramKind::Ldconfig),
            (&USER_SWITCHERS, ProgramKind::UserSwitcher),
            (&INTERPRETERS, ProgramKind::Interpreter),
        ];

        let kind_by_name =
            |path| names_by_kind.iter().find(|(names, _)| has_one_of_names(path, names));
        kind_by_name(program)
            .or(kind_by_name(&real_path))
            .map_or(ProgramKind::Other, |(_, kind)| *kind)
    }

    /// Finds the position in `arguments` of the command that `program` runs, as `app` in
    /// `tini -- app`. Returns `None` if the program runs no such command.
    pub fn find_inner_command(
        &self,
        program: &Path,
        arguments: &[String],
        shell: &Shell,
        importance: Importance,
    ) -> Option<usize> {
        let operands: Vec<(usize, &String)> =
            arguments.iter().enumerate().filter(|(_, word)| is_operand(word)).collect();

        let first_program =
            || operands.iter().find(|(_, word)| self.is_worth_following(word, shell));

        let command = match self.kind_of(program) {
            // Skip operands that are not programs, because they may be the values of flags. If no
            // operand is a program, take the first.
            ProgramKind::Launcher | ProgramKind::Env | ProgramKind::Loader => operands
                .iter()
                .find(|(_, word)| self.find_executable(word, shell).is_some())
                .or(operands.first()),
            ProgramKind::UserSwitcher => operands.get(1),
            ProgramKind::TransparentTool | ProgramKind::FilteringTool => first_program(),
            // Too many system tools run a command to list them all. But one that a script calls in
            // passing more likely treats the program as a file, as `chmod` does.
            ProgramKind::Other
                if importance == Importance::Essential && self.is_system_program(program) =>
            {
                first_program()
            }
            _ => None,
        };
        command.map(|(position, _)| *position)
    }

    /// Whether an argument names a shell, a launcher, an interpreter or a program outside the
    /// system's directories. An argument that names any other system tool is more likely a
    /// subcommand, like the `sync` in `app sync`.
    fn is_worth_following(&self, argument: &str, shell: &Shell) -> bool {
        let Some(program) = self.find_executable(argument, shell) else { return false };
        !self.is_system_program(&program) || self.kind_of(&program) != ProgramKind::Other
    }

    fn find_executable(&self, name: &str, shell: &Shell) -> Option<PathBuf> {
        self.find(name, shell, &self.all_files).filter(|path| may_execute(&self.all_files, path))
    }

    /// Whether a program is in one of the base system's directories, such as `/usr/bin`.
    pub fn is_system_program(&self, program: &Path) -> bool {
        let real_path = self.all_files.real(program);
        SYSTEM_DIRS.iter().any(|dir| dir_of(&real_path) == self.root.join(dir))
    }

    /// Reads the first bytes of a file, from which Linux decides how to start it. Returns no bytes
    /// for a directory or a device.
    pub fn head(&self, file: &Path) -> Vec<u8> {
        const HEAD_SIZE: usize = 256;
        self.all_files.content(file).and_then(|content| content.head(HEAD_SIZE)).unwrap_or_default()
    }

    /// Converts the path of an image's file on this machine to the file's path in a container.
    pub fn container_path(&self, path: &Path) -> PathBuf {
        let relative = path.strip_prefix(&self.root).unwrap_or(path);
        with_slashes(&Path::new("/").join(relative)).into()
    }
}

/// Whether `path` is a regular file that the user of `files` may execute.
pub fn may_execute(files: &Files, path: &Path) -> bool {
    files.is_file(path)
        && files.status(path).is_ok_and(|status| status.rights.anyone_executes())
        && files.storage.user_may(Permission::Execute, &files.real(path))
}

/// Whether a command such as `conda run` activates an environment before it runs another.
pub fn activates_environment(name: &str, arguments: &[String]) -> bool {
    has_one_of_names(name.as_ref(), &ENVIRONMENT_MANAGERS)
        && arguments.iter().any(|word| word == "run")
}

/// Whether a program has one of `names`, perhaps followed by a version as in `python3.12`.
fn has_one_of_names(program: &Path, names: &[&str]) -> bool {
    let name = name_of(program);
    names.contains(&name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.'))
}

/// Whether an argument is neither a flag nor an assignment such as `A=b`.
fn is_operand(argument: &str) -> bool {
    !argument.starts_with('-') && parse_assignment(argument).is_none()
}
