//! What is known of an image as a whole, rather than of one file in it.

use super::policy::Policy;
use crate::loader::Machine;
use std::path::PathBuf;
use std::rc::Rc;

#[derive(Debug)]
pub struct ImageSurvey {
    pub path: PathBuf,
    pub machine: Rc<Machine>,
    pub policy: Rc<Policy>,
    pub start_problems: Vec<StartProblem>,
    /// The platforms beside it that were passed over without the user saying so.
    pub other_platforms: Vec<String>,
    /// The files that use CUDA, and are neither judged nor loaded by what is.
    pub unjudged: Vec<PathBuf>,
    /// Whether anything that is judged uses CUDA.
    pub judges_cuda: bool,
    pub waste: Waste,
}

/// Why a container would not start. The paths are those in the container.
#[derive(Debug)]
pub enum StartProblem {
    /// The text says what the image's files lack.
    UnknownUser(String),
    NotFound {
        command: String,
        path_variable: String,
    },
    NotExecutable(PathBuf),
    /// It is neither a program nor a script.
    UnknownFormat(PathBuf),
    MissingInterpreter {
        script: PathBuf,
        interpreter: String,
    },
    /// A script or launcher is given a path that the image does not have.
    MissingArgument(String),
}

impl StartProblem {
    /// A path that a script is given may be one that is mounted at run time.
    pub fn is_certain(&self) -> bool {
        !matches!(self, Self::MissingArgument(_))
    }
}

/// CUDA libraries that make an image larger for nothing.
#[derive(Debug, Default)]
pub struct Waste {
    pub unused: Vec<SizedFile>,
    /// Each further copy of a library, with the copy that is kept.
    pub duplicates: Vec<(SizedFile, PathBuf)>,
    /// Files that a later layer deletes or replaces.
    pub hidden: Vec<SizedFile>,
}

#[derive(Clone, Debug)]
pub struct SizedFile {
    pub path: PathBuf,
    pub size: u64,
}
