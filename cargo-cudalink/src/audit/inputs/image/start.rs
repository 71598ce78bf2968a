//! Following a container's entry point through `#!` lines and launchers to the programs that run.
//!
//! The audit runs nothing. When it reaches a shell, the module `shell` reads the shell's code. Each
//! function takes the state of a process, and returns its state at the end of each possible way.

use super::launchers;
use super::process_settings::ProcessSettings;
use super::programs::{ProgramFinder, ProgramKind, activates_environment};
use super::shell::{LIBRARY_PATH, ParsedScripts, Shell, is_known};
use super::startup::Startup;
use crate::audit::StartProblem;
use crate::audit::container_runtime::capabilities;
use crate::helper::host::FileSource;
use crate::helper::util::files::name_of;
use crate::helper::util::text::push_unique;
use crate::loader::Files;
use crate::util::text::lossy;
use crate::vfs::FileId;
use crate::vfs::image::Image;
use goblin::elf::header::ELFMAG;
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};

/// The most work that is spent on an image's scripts, counted in commands. What comes after that is
/// unknown.
const MAX_STEPS: usize = 200_000;

/// The longest chain of programs that is followed. Scripts may start each other in a loop.
const MAX_PROCESS_DEPTH: usize = 20;

/// How much a container depends on a command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Importance {
    /// The container's main process becomes this command, so the container fails if the command
    /// cannot be started.
    Essential,
    /// A script may go on after the command has failed.
    Incidental,
}

impl Importance {
    /// Returns this importance if `is_last`, because only a script's last command decides its result.
    pub fn only_if(self, is_last: bool) -> Self {
        if is_last { self } else { Self::Incidental }
    }
}

/// Follows the entry point of `image`. `cuda_users` are its files that use CUDA.
pub fn follow(image: &Image, cuda_users: &FxHashSet<FileId>) -> Startup {
    let mut follower = Follower {
        image,
        cuda_users,
        finder: ProgramFinder::new(image),
        startup: Startup::default(),
        scripts: ParsedScripts::default(),
        tested_paths: Vec::new(),
        steps: 0,
        depth: 0,
        process_depth: 0,
    };
    let ends = follower.follow_command(
        &image.config.command(),
        Shell::new(&image.config),
        Importance::Essential,
    );

    let mut startup = follower.startup;
    startup.problems.extend(image.user_problem().map(StartProblem::UnknownUser));
    startup.add_ends(ends);
    startup
}

/// The state of following one image's entry point.
#[derive(Debug)]
pub(super) struct Follower<'i> {
    pub image: &'i Image,
    cuda_users: &'i FxHashSet<FileId>,
    pub finder: ProgramFinder,
    /// The result so far.
    pub startup: Startup,
    pub scripts: ParsedScripts,
    /// The files that a script has tested for, so that it expects them to be absent at times.
    pub tested_paths: Vec<PathBuf>,
    steps: usize,
    /// How deep the current command is nested in others.
    pub depth: usize,
    /// How many commands have led to the current one, itself included.
    process_depth: usize,
}

impl Follower<'_> {
    /// Follows the command whose name and arguments are `words`, in the new process `shell`.
    pub fn follow_command(
        &mut self,
        words: &[String],
        mut shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let Some((name, arguments)) = words.split_first() else { return vec![shell] };
        if self.process_depth == MAX_PROCESS_DEPTH || !self.spend_steps(10) {
            shell.run_unknown_code();
            return vec![shell];
        }
        if activates_environment(name, arguments) {
            shell.run_unknown_code();
        }

        self.process_depth += 1;
        let ends = if !is_known(name) {
            self.follow_unknown_command(name, arguments, shell, importance)
        } else if self.is_injected(name, &shell) {
            push_unique(&mut self.startup.injected_programs, name_of(name.as_ref()).into_owned());
            vec![shell]
        } else {
            self.try_to_start(name, arguments, &shell, importance).unwrap_or_else(|problem| {
                self.record_problem(problem, name, &mut shell, importance);
                vec![shell]
            })
        };
        self.process_depth -= 1;
        ends
    }

    /// Follows each program that a partly unknown name may stand for. If there is none, the command
    /// may be any program.
    fn follow_unknown_command(
        &mut self,
        name: &str,
        arguments: &[String],
        mut shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let mut ends = Vec::new();
        for path in self.finder.candidates_for(name, &shell) {
            ends.extend(self.follow_command(
                &[&[path], arguments].concat(),
                shell.clone(),
                importance,
            ));
        }
        if ends.is_empty() {
            if importance == Importance::Essential {
                self.startup.unknown_command = Some(shell.line.clone());
            }
            add_worker(&mut shell);
            ends.push(shell);
        }
        ends
    }

    /// Whether a command is one of the driver's programs, which the container runtime mounts.
    /// `docker commit` leaves an empty file in such a program's place.
    fn is_injected(&self, name: &str, shell: &Shell) -> bool {
        let files = &self.finder.all_files;
        capabilities::injecting(name.strip_prefix("/usr/bin/").unwrap_or(name)).is_some()
            && self.finder.find(name, shell, files).is_none_or(|path| files.size(&path) == Some(0))
    }

    /// Finds a command's file as `execvp` would, and follows the program or script in that file.
    fn try_to_start(
        &mut self,
        name: &str,
        arguments: &[String],
        shell: &Shell,
        importance: Importance,
    ) -> Result<Vec<Shell>, StartProblem> {
        let users_files = self.files_as_user(shell);
        let Some(path) = self.finder.find(name, shell, &users_files) else {
            return Err(StartProblem::NotFound {
                command: name.to_owned(),
                path_variable: shell.path_variable().to_owned(),
            });
        };
        let head = self.finder.head(&path);
        self.check_permissions(&path, &head, &users_files)?;

        let mut shell = shell.clone();
        if self.finder.kind_of(&path) == ProgramKind::Ldconfig {
            self.follow_ldconfig(arguments, &mut shell);
            return Ok(vec![shell]);
        }
        if head.starts_with(ELFMAG) {
            return Ok(self.follow_program(&path, arguments, shell, importance));
        }

        // A shell runs a file without a `#!` line as a shell script, but a container engine refuses
        // it as the entry point.
        let script = self.finder.container_path(&path);
        let mut words = match shebang_words(&head) {
            Some(words) => words,
            None if !self.is_at_entry_point() && users_files.is_file(&path) => {
                vec!["/bin/sh".to_owned()]
            }
            None => return Err(StartProblem::UnknownFormat(script)),
        };
        words.push(script.to_string_lossy().into_owned());
        words.extend_from_slice(arguments);

        match self.find_missing_interpreter(&words, &shell) {
            Some(interpreter) => Err(StartProblem::MissingInterpreter { script, interpreter }),
            None => Ok(self.follow_command(&words, shell, importance)),
        }
    }

    /// Records an ELF program, and follows the command or the script that it runs.
    fn follow_program(
        &mut self,
        path: &Path,
        arguments: &[String],
        mut shell: Shell,
        importance: Importance,
    ) -> Vec<Shell> {
        let kind = self.finder.kind_of(path);
        let inner_command = self.finder.find_inner_command(path, arguments, &shell, importance);
        let su_command = launchers::su_command(path, arguments, &shell);
        let may_be_application =
            kind == ProgramKind::Other && inner_command.is_none() && su_command.is_none();

        // Do not judge the system tools that a script calls in passing, such as `mkdir`.
        let should_be_judged = importance == Importance::Essential
            || !self.finder.is_system_program(path)
            || self.uses_cuda(path);
        if should_be_judged {
            let is_application = may_be_application && self.is_named_by_image(path);
            self.startup.add_start(path, &shell, is_application);
            shell.history.programs.insert(path.to_owned());
        }
        if may_be_application && self.is_at_entry_point() {
            self.startup.is_direct = true;
        }
        if kind == ProgramKind::Interpreter && self.script_names_library_path(arguments, &shell) {
            shell.run_unknown_code();
        }
        if kind == ProgramKind::Interpreter || (may_be_application && should_be_judged) {
            add_worker(&mut shell);
        }

        if let Some((command, mut state)) = su_command {
            state.history = shell.history;
            return self.follow_command(&command, state, importance);
        }
        if let Some(position) = inner_command {
            let (own_arguments, command) = arguments.split_at(position);
            let states = launchers::states_after(kind, own_arguments, shell).into_iter();
            return states
                .flat_map(|state| self.follow_command(command, state, importance))
                .collect();
        }
        if kind == ProgramKind::Shell {
            return self.follow_shell(path, arguments, shell, importance);
        }
        if kind == ProgramKind::Interpreter
            && let Some(script) = arguments.first()
            && script.ends_with(".py")
        {
            self.require_script(script, &mut shell, importance);
        }
        vec![shell]
    }

    /// Whether the script that an interpreter is given may set the library path for its children.
    fn script_names_library_path(&self, arguments: &[String], shell: &Shell) -> bool {
        let script = arguments.iter().find(|word| !word.starts_with('-'));
        script
            .and_then(|script| self.read_script(script, shell))
            .is_some_and(|code| code.contains(LIBRARY_PATH))
    }

    fn uses_cuda(&self, program: &Path) -> bool {
        self.finder
            .all_files
            .status(program)
            .is_ok_and(|status| self.cuda_users.contains(&status.id))
    }

    /// Whether a program is the entry point itself, or is named in the image's command line and
    /// lies outside the system's directories.
    fn is_named_by_image(&self, program: &Path) -> bool {
        if self.is_at_entry_point() {
            return true;
        }
        let name = name_of(program);
        !self.finder.is_system_program(program)
            && self.image.config.command().iter().any(|word| word.contains(&*name))
    }

    /// Whether the image has the file that `shell` calls `path`.
    pub fn has_file(&self, path: &str, shell: &Shell) -> bool {
        let files = &self.finder.all_files;
        files.exists(&files.rooted(&shell.absolute(path)))
    }

    /// Returns the image's files with the permissions of the user of `shell`.
    pub fn files_as_user(&self, shell: &Shell) -> Files {
        Files::new(self.image.storage_as(shell.user.as_deref()))
    }

    /// Whether the current command is the one that the container engine itself starts.
    fn is_at_entry_point(&self) -> bool {
        self.process_depth == 1
    }

    /// Counts some work. Returns false if too much has been done.
    pub fn spend_steps(&mut self, count: usize) -> bool {
        self.steps += count;
        !self.is_out_of_steps()
    }

    /// Whether the limit on work is reached.
    pub fn is_out_of_steps(&self) -> bool {
        self.steps > MAX_STEPS
    }
}

/// Records that the process `shell` may load or start more than the audit can see.
fn add_worker(shell: &mut Shell) {
    let own = ProcessSettings::from_shell(shell);
    shell.history.add_worker(own);
}

/// Returns the words of a file's `#!` line, or `None` if the file has no such line. As in Linux, a
/// carriage return is part of the last word.
fn shebang_words(head: &[u8]) -> Option<Vec<String>> {
    let line = head.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let line = lossy(line);
    let words: Vec<&str> = line.split([' ', '\t']).filter(|word| !word.is_empty()).collect();

    // Linux passes the rest of the line as one argument, which `env` splits only with `-S`.
    Some(match words.as_slice() {
        [env, program, ..] if env.ends_with("/env") && !program.starts_with('-') => {
            vec![(*env).to_owned(), words[1..].join(" ")]
        }
        _ => words.into_iter().map(str::to_owned).collect(),
    })
}
