//! The facts about a container image as a whole, rather than about one file in it. `inputs` gathers
//! them, and `rules::whole_image` turns them into findings.

use super::container_runtime::ImageVariables;
use super::policy::Policy;
use super::possible_starts::ScriptLine;
use crate::helper::util::platform::Arch;
use std::path::PathBuf;
use std::rc::Rc;

/// What was found out about one audited image.
#[derive(Debug)]
pub struct ImageSurvey {
    pub path: PathBuf,
    /// The policy whose exceptions apply to the image's findings.
    pub policy: Rc<Policy>,
    pub variables: ImageVariables,
    pub start_problems: Vec<StartProblem>,
    /// The programs of the driver that the container runs, such as `nvidia-smi`.
    pub injected_programs: Vec<String>,
    /// The driver's libraries that are in the image, and that no audited file loads.
    pub baked_drivers: Vec<BakedDriver>,
    /// The platforms of a multi-platform image that were not audited. This is empty if the user
    /// chose the platform.
    pub other_platforms: Vec<String>,
    /// The files that use CUDA, but are neither audited nor loaded by an audited file.
    pub unjudged: Vec<UnjudgedUser>,
    /// Whether an audited file uses CUDA, either itself or through a library that it loads.
    pub judges_cuda: bool,
    pub waste: Waste,
}

/// A file in an image that uses CUDA and was not audited.
#[derive(Debug)]
pub struct UnjudgedUser {
    pub path: PathBuf,
    /// Whether the file finds the libraries that it needs.
    pub would_load: bool,
}

/// A library of the driver that is in an image.
#[derive(Debug)]
pub struct BakedDriver {
    pub path: PathBuf,
    /// Whether the loader searches its directory.
    pub is_within_reach: bool,
}

/// A reason that a container would not start. The paths are those inside the container.
#[derive(Clone, Debug, PartialEq)]
pub enum StartProblem {
    /// The image's `USER` does not exist. The text says which user or group is missing.
    UnknownUser(String),
    /// The command to start does not exist.
    NotFound {
        command: String,
        /// The value of the container's `PATH`.
        path_variable: String,
    },
    /// The user has no permission for this path: the program, or a directory above the program.
    NotExecutable(PathBuf),
    /// The program is built for `arch`, which is not the processor of the image's `platform`.
    OtherProcessor { program: PathBuf, arch: Arch, platform: String },
    /// The file to start is neither a program nor a script.
    UnknownFormat(PathBuf),
    /// The interpreter in a script's `#!` line is not in the image.
    MissingInterpreter { script: PathBuf, interpreter: String },
    /// A shell or Python is given a script that the image does not have.
    MissingArgument(String),
    /// The shell stops at this line, for the given reason.
    ScriptStops { line: ScriptLine, reason: &'static str, help: &'static str },
    /// The audit cannot parse a script from this line on, and the shell may not be able to either.
    SyntaxError(ScriptLine),
    /// Whether the problem occurs depends on what this line of a script does.
    DependsOn(ScriptLine, Box<StartProblem>),
}

impl StartProblem {
    /// Whether the problem stops the container however it is run. A missing script does not,
    /// because it may be mounted at run time.
    pub fn is_certain(&self) -> bool {
        !matches!(self, Self::MissingArgument(_) | Self::SyntaxError(_) | Self::DependsOn(..))
    }

    /// Marks the problem as one that depends on a line of a script.
    pub fn depending_on(self, line: ScriptLine) -> Self {
        Self::DependsOn(line, self.into())
    }
}

/// The CUDA libraries that take up space in an image without being needed.
#[derive(Debug, Default)]
pub struct Waste {
    /// The libraries that no file is known to load.
    pub unused: Vec<SizedFile>,
    /// Each redundant copy of a library, with the path of the copy to keep.
    pub duplicates: Vec<(SizedFile, PathBuf)>,
    /// The files that a later layer deletes or replaces. They are still downloaded.
    pub hidden: Vec<SizedFile>,
}

/// A file with its size in bytes.
#[derive(Clone, Debug)]
pub struct SizedFile {
    pub path: PathBuf,
    pub size: u64,
}
